//! Pods, as the page shows them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use actix_web::web;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use kube::api::ListParams;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stepshell_access::{ApiError, ContainerAddress, UserClient};
use stepshell_argo::pause::{self, LogScanner};
use stepshell_argo::step::{self, Step};
use stepshell_argo::{labels, output, pod};
use stepshell_crds::Stage;

use super::common::{List, ObjectPath, list_all};
use crate::caller::Caller;
use crate::error::HttpError;
use crate::names::Name;

const LOG_LINES: i64 = 1000;

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PodSummary {
    name: String,
    phase: String,
    created_at: Option<Time>,
    workflow: Option<String>,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PodDetail {
    #[serde(flatten)]
    summary: PodSummary,
    namespace: String,
    node_name: Option<String>,
    node_id: Option<String>,
    labels: BTreeMap<String, String>,
    default_container: String,
    containers: Vec<ContainerView>,
    init_containers: Vec<ContainerView>,
    ephemeral_containers: Vec<ContainerView>,
    /// For an Argo pod, one for each container of the step.
    steps: Vec<Step>,
    pauses: Vec<PauseView>,
    warnings: Vec<String>,
}

#[derive(JsonSchema, Serialize)]
struct ContainerView {
    name: String,
    image: Option<String>,
    /// `waiting`, `running` or `terminated`.
    state: &'static str,
    /// For an ephemeral container, the one whose processes it sees.
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
}

#[derive(Clone, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PauseView {
    container: String,
    stage: Stage,
    exit_code: Option<i32>,
}

pub(super) fn collection(namespace: &str) -> String {
    <Pod as kube::Resource>::url_path(&(), Some(namespace))
}

pub(super) async fn list(
    caller: Caller,
    namespace: web::Path<Name>,
) -> Result<web::Json<List<PodSummary>>, HttpError> {
    let mut pods = list_all(
        &caller.client(),
        &collection(&namespace),
        ListParams::default(),
        |pod: Pod| summarize(&pod),
    )
    .await?;
    pods.items
        .sort_by_key(|pod| Reverse(pod.created_at.clone()));
    Ok(web::Json(pods))
}

pub(super) async fn get(
    caller: Caller,
    path: web::Path<ObjectPath>,
) -> Result<web::Json<PodDetail>, HttpError> {
    let user = caller.client();
    let pod = user.pod(&path.namespace, &path.name, None).await?;
    let (pauses, warnings) = match pauses_of(&user, &pod).await {
        Ok(pauses) => (pauses, Vec::new()),
        Err(error) => (Vec::new(), vec![cannot_tell_pauses(&error)]),
    };
    let view = |name: &String, image: &Option<String>, target: &Option<String>| {
        let state = match pod::container_state(&pod, name) {
            Some(state) if state.running.is_some() => "running",
            Some(state) if state.terminated.is_some() => "terminated",
            _ => "waiting",
        };
        ContainerView {
            name: name.clone(),
            image: image.clone(),
            state,
            target: target.clone(),
        }
    };
    Ok(web::Json(PodDetail {
        summary: summarize(&pod),
        namespace: path.namespace.to_string(),
        node_name: pod.spec.as_ref().and_then(|spec| spec.node_name.clone()),
        node_id: pod::annotation(&pod, labels::NODE_ID).map(str::to_owned),
        labels: pod.labels().clone(),
        default_container: pod::default_container(&pod).to_owned(),
        containers: pod::containers(&pod)
            .iter()
            .map(|one| view(&one.name, &one.image, &None))
            .collect(),
        init_containers: pod::init_containers(&pod)
            .iter()
            .map(|one| view(&one.name, &one.image, &None))
            .collect(),
        ephemeral_containers: pod::ephemeral_containers(&pod)
            .iter()
            .map(|one| view(&one.name, &one.image, &one.target_container_name))
            .collect(),
        steps: step::describe(&pod),
        pauses,
        warnings,
    }))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct LogQuery {
    container: Name,
    /// Leave out the routine lines of Argo's executor and of stepshell's agent.
    #[serde(default)]
    own: bool,
}

#[derive(JsonSchema, Serialize)]
pub(super) struct Log {
    /// Up to 1,000 lines and 1 MiB.
    text: String,
}

pub(super) async fn log(
    caller: Caller,
    path: web::Path<ObjectPath>,
    query: web::Query<LogQuery>,
) -> Result<web::Json<Log>, HttpError> {
    let target = ContainerAddress {
        namespace: &path.namespace,
        pod: &path.name,
        container: &query.container,
    };
    let text = caller.client().log_text(target, LOG_LINES).await?;
    Ok(web::Json(Log {
        text: if query.own {
            Vec::from_iter(output::own_lines(&text)).join("\n")
        } else {
            text
        },
    }))
}

fn summarize(pod: &Pod) -> PodSummary {
    PodSummary {
        name: pod.name_any(),
        phase: pod::phase(pod).to_owned(),
        created_at: pod.creation_timestamp(),
        workflow: pod::workflow(pod).map(str::to_owned),
    }
}

pub(super) async fn pauses_of(user: &UserClient, pod: &Pod) -> Result<Vec<PauseView>, ApiError> {
    let namespace = pod.namespace().unwrap_or_default();
    let mut pauses = Vec::new();
    for container in pause::candidates(pod) {
        let mut log = LogScanner::new(pod, container);
        user.read_log(
            ContainerAddress {
                namespace: &namespace,
                pod: pod::name(pod),
                container,
            },
            |chunk| log.feed(chunk),
        )
        .await?;
        let view = |pause: pause::Pause| PauseView {
            container: container.to_owned(),
            stage: pause.stage,
            exit_code: pause.exit_code,
        };
        pauses.extend(
            pause::current(pod, container, log.evidence())
                .filter(|pause| !pause.is_passing())
                .map(view),
        );
    }
    Ok(pauses)
}

pub(super) fn cannot_tell_pauses(error: &ApiError) -> String {
    format!("pauses show only in a step's log, which could not be read: {error}")
}
