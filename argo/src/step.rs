//! What a person wants to know about a step, read from its pod.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use schemars::JsonSchema;
use serde::Serialize;

use crate::json::Json;
use crate::{agent, pod};

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub container: String,
    /// Without Argo's executor and our agent.
    pub command: Vec<String>,
    pub has_agent: bool,
    /// As `name = value`, cut short. Known only with the agent.
    pub parameters: Vec<String>,
    pub inputs: Vec<StepFile>,
    pub outputs: Vec<StepFile>,
    /// When the workflow is ended.
    pub deadline: Option<Timestamp>,
}

#[derive(JsonSchema, Serialize)]
pub struct StepFile {
    pub name: String,
    pub path: String,
}

/// One for each container of the step's own.
pub fn describe(pod: &Pod) -> Vec<Step> {
    let template = pod::template(pod).unwrap_or_default();
    let files = |list: &str, path: &str| {
        let file = |item: &serde_json::Value| {
            Some(StepFile {
                name: item.text("/name")?.to_owned(),
                path: item.text(path)?.to_owned(),
            })
        };
        Vec::from_iter(template.items(list).iter().filter_map(file))
    };
    let own = pod::containers(pod)
        .iter()
        .filter(|container| pod::is_step(pod) && container.name != "wait");
    own.map(|container| Step {
        container: container.name.clone(),
        command: agent::step_command(pod, &container.name),
        has_agent: agent::wraps(pod, &container.name),
        parameters: container
            .env
            .iter()
            .flatten()
            .filter(|entry| entry.name.starts_with("STEPSHELL_INPUT_"))
            .filter_map(|entry| entry.value.clone())
            .collect(),
        inputs: files("/inputs/artifacts", "/path"),
        outputs: files("/outputs/parameters", "/valueFrom/path")
            .into_iter()
            .chain(files("/outputs/artifacts", "/path"))
            .collect(),
        // Argo writes the year 1 where there is none.
        deadline: pod::value_of(container, "ARGO_DEADLINE")
            .and_then(|text| text.parse().ok())
            .filter(|time| *time > Timestamp::UNIX_EPOCH),
    })
    .collect()
}

/// How far a step's pod has come.
#[derive(Clone, Copy, Debug, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum PodStage {
    Scheduling,
    /// Pulling images, and loading inputs.
    Pulling,
    Running,
    Ended,
}

pub fn stage(pod: &Pod) -> PodStage {
    match pod::phase(pod) {
        "Pending"
            if pod
                .spec
                .as_ref()
                .is_none_or(|spec| spec.node_name.is_none()) =>
        {
            PodStage::Scheduling
        }
        "Pending" => PodStage::Pulling,
        "Running" => PodStage::Running,
        _ => PodStage::Ended,
    }
}
