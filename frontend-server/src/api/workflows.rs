//! Workflows, as the page shows them.

use std::cmp::Reverse;
use std::collections::HashMap;

use actix_web::web;
use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use kube::api::ListParams;
use schemars::JsonSchema;
use serde::Serialize;
use stepshell_access::within_deadline;
use stepshell_argo::step::{self, PodStage};
use stepshell_argo::{
    ArgoKind, Node, Workflow, WorkflowState, WorkflowSummary, failed_steps, labels, pod, rewrite,
};
use stepshell_crds::{DebugRun, Parameter, TemplateSelector};

use super::common::{List, ObjectPath, list_all};
use super::pods::{self, PauseView};
use super::records::{RunView, run_of};
use crate::caller::Caller;
use crate::error::HttpError;
use crate::names::Name;
use crate::settings::ArgoSettings;

const CONCURRENT_LOG_READS: usize = 16;

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WorkflowRow {
    name: String,
    created_at: Option<Time>,
    /// For a debug run, what it copies.
    debug_of: Option<String>,
    #[serde(flatten)]
    state: WorkflowState,
}

#[derive(JsonSchema, Serialize)]
pub(super) struct WorkflowDetail {
    #[serde(flatten)]
    row: WorkflowRow,
    namespace: String,
    nodes: Vec<NodeView>,
    /// Those that can take a breakpoint.
    templates: Vec<TemplateSelector>,
    parameters: Vec<Parameter>,
    /// For a debug copy, its DebugRun.
    run: Option<RunView>,
    /// The ids of the nodes that are worth running again alone.
    failed: Vec<String>,
    warnings: Vec<String>,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
struct NodeView {
    id: String,
    name: String,
    display_name: String,
    #[serde(rename = "type")]
    type_: String,
    template_name: String,
    phase: String,
    message: String,
    started_at: Option<String>,
    finished_at: Option<String>,
    children: Vec<String>,
    pod_name: Option<String>,
    pod_exists: bool,
    containers: Vec<String>,
    stage: Option<PodStage>,
    /// Of a step that failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inputs: Vec<Parameter>,
    paused: bool,
    pauses: Vec<PauseView>,
}

pub(super) async fn list(
    argo: web::Data<ArgoSettings>,
    caller: Caller,
    namespace: web::Path<Name>,
) -> Result<web::Json<List<WorkflowRow>>, HttpError> {
    argo.require_enabled()?;
    let view = |workflow: WorkflowSummary| row(&workflow.metadata, workflow.status);
    let mut workflows = list_all(
        &caller.client(),
        &ArgoKind::Workflow.collection(&namespace),
        ListParams::default(),
        view,
    )
    .await?;
    workflows
        .items
        .sort_by_key(|workflow| Reverse(workflow.created_at.clone()));
    Ok(web::Json(workflows))
}

pub(super) async fn get(
    argo: web::Data<ArgoSettings>,
    caller: Caller,
    path: web::Path<ObjectPath>,
) -> Result<web::Json<WorkflowDetail>, HttpError> {
    argo.require_enabled()?;
    let user = caller.client();
    let (workflows, pods) = (
        ArgoKind::Workflow.collection(&path.namespace),
        pods::collection(&path.namespace),
    );
    let its_pods = ListParams::default().labels(&format!("{}={}", labels::WORKFLOW, &*path.name));
    let (workflow, pods) = tokio::join!(
        user.get::<Workflow>(&workflows, &path.name),
        list_all(&user, &pods, its_pods, |pod: Pod| pod)
    );
    let workflow = workflow?;

    let mut warnings = Vec::new();
    let mut pods = match pods {
        Ok(pods) => {
            warnings.extend(pods.truncated.then(|| {
                format!(
                    "only the first {} pods were read; others show as gone",
                    pods.items.len()
                )
            }));
            pods.items
        }
        Err(error) => {
            warnings.push(format!("the workflow's pods could not be listed: {error}"));
            Vec::new()
        }
    };
    pods.retain(|pod| pod::belongs_to(pod, workflow.metadata.uid.as_deref().unwrap_or_default()));
    let pauses: Vec<_> = stream::iter(&pods)
        .map(|pod| pods::pauses_of(&user, pod))
        .buffered(CONCURRENT_LOG_READS)
        .collect()
        .await;
    warnings.extend(
        pauses
            .iter()
            .find_map(|pauses| pauses.as_ref().err())
            .map(pods::cannot_tell_pauses),
    );
    let by_node = pods.iter().zip(pauses).filter_map(|(pod, pauses)| {
        Some((
            pod::annotation(pod, labels::NODE_ID)?,
            (pod, pauses.unwrap_or_default()),
        ))
    });
    let mut live: HashMap<&str, (&Pod, Vec<PauseView>)> = by_node.collect();

    let nodes = workflow.nodes().unwrap_or_else(|unreadable| {
        warnings.push(format!(
            "{unreadable}; only the steps whose pods still exist are shown"
        ));
        pods.iter().filter_map(Node::from_pod).collect()
    });
    let failed = failed_steps(&nodes)
        .into_iter()
        .map(|node| node.id.clone())
        .collect();
    let run = match run_of(&workflow.metadata) {
        Some(name) => within_deadline(user.api::<DebugRun>(&path.namespace).get(name))
            .await
            .inspect_err(|error| {
                warnings.push(format!(
                    "this workflow's debug run could not be read: {error}"
                ))
            })
            .ok()
            .map(RunView::from),
        None => None,
    };
    let nodes = nodes.into_iter().map(|node| {
        let live = live.remove(node.id.as_str());
        node_view(&workflow, node, live)
    });
    Ok(web::Json(WorkflowDetail {
        nodes: nodes.collect(),
        row: row(&workflow.metadata, workflow.state().clone()),
        namespace: path.namespace.to_string(),
        parameters: workflow.parameters(),
        run,
        failed,
        templates: rewrite::pausable_templates(&workflow),
        warnings,
    }))
}

fn row(metadata: &ObjectMeta, state: WorkflowState) -> WorkflowRow {
    WorkflowRow {
        name: metadata.name.clone().unwrap_or_default(),
        created_at: metadata.creation_timestamp.clone(),
        debug_of: metadata
            .labels
            .as_ref()
            .and_then(|all| all.get(labels::DEBUG_OF).cloned()),
        state,
    }
}

fn node_view(workflow: &Workflow, node: Node, live: Option<(&Pod, Vec<PauseView>)>) -> NodeView {
    let (pod, pauses) = live.unzip();
    let pauses = pauses.unwrap_or_default();
    NodeView {
        template_name: node.template().to_owned(),
        pod_name: pod
            .map(|pod| pod::name(pod).to_owned())
            .or_else(|| workflow.pod_name(&node)),
        pod_exists: pod.is_some(),
        containers: pod
            .into_iter()
            .flat_map(pod::containers)
            .map(|container| container.name.clone())
            .collect(),
        stage: pod.map(step::stage),
        inputs: if node.has_failed_pod() {
            node.input_parameters()
        } else {
            Vec::new()
        },
        paused: !pauses.is_empty(),
        pauses,
        id: node.id,
        name: node.name,
        display_name: node.display_name,
        type_: node.type_,
        phase: node.phase,
        message: node.message,
        started_at: node.started_at,
        finished_at: node.finished_at,
        children: node.children,
    }
}
