//! One entry of a workflow's `status.nodes`.

use std::fmt;

use k8s_openapi::api::core::v1::Pod;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepshell_crds::Parameter;

use crate::{labels, parameters, pod};

/// How Argo's message starts for a pod that exists, and may have no machine yet.
const PENDING_POD_REASONS: [&str; 3] = ["Unschedulable", "PodInitializing", "ContainerCreating"];

/// Argo's id for a node, which is unique in its workflow.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(transparent)]
pub struct NodeId(String);

/// What a node stands for. It is shown and serialized as Argo writes it.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize, strum::Display)]
pub enum NodeType {
    Pod,
    /// One container of a containerSet's pod.
    Container,
    Steps,
    /// The steps that run side by side in a steps template.
    StepGroup,
    #[serde(rename = "DAG")]
    #[strum(to_string = "DAG")]
    Dag,
    /// The items of a task that loops.
    TaskGroup,
    /// All the attempts of a template that has a `retryStrategy`.
    Retry,
    Skipped,
    Suspend,
    #[serde(rename = "HTTP")]
    #[strum(to_string = "HTTP")]
    Http,
    Plugin,
    /// A type that we do not know.
    #[serde(untagged)]
    #[strum(default)]
    Other(String),
}

/// How far a node has come. It is shown and serialized as Argo writes it.
#[derive(
    Clone, Debug, Deserialize, Eq, PartialEq, Serialize, strum::Display, strum::EnumString,
)]
pub enum NodePhase {
    Pending,
    Running,
    Succeeded,
    /// Its `when` was false.
    Skipped,
    Failed,
    /// It failed for a reason other than its command's exit code.
    Error,
    /// Its `depends` was not met.
    Omitted,
    /// A phase that we do not know.
    #[serde(untagged)]
    #[strum(default)]
    Other(String),
}

/// One run of a template, or a group of such runs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    pub id: NodeId,
    /// The path from the root, such as `etl[0].load(1)`, which is unique in the workflow.
    pub name: String,
    /// The end of that path, such as `load(1)`, which several nodes can share.
    pub display_name: String,
    #[serde(rename = "type")]
    pub type_: NodeType,
    pub phase: NodePhase,
    pub message: String,
    pub started_at: Option<String>,
    pub finished_at: Option<String>,
    /// The nodes that it contains, and those that come next.
    pub children: Vec<NodeId>,
    /// The Steps or DAG node whose template called this one. The root has none.
    #[serde(rename = "boundaryID")]
    boundary_id: NodeId,
    /// Parameters and artifacts, resolved.
    pub(crate) inputs: Value,
    pub(crate) outputs: Value,
    #[serde(rename = "podIP")]
    pub(crate) pod_ip: String,
    /// The machine that its pod was given.
    host_node_name: String,
    /// Where `template_name` was looked up.
    pub(crate) template_scope: String,
    pub(crate) template_name: String,
    pub(crate) template_ref: Option<TemplateRef>,
    memoization_status: Option<Memoization>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct TemplateRef {
    pub name: String,
    pub template: String,
    pub cluster_scope: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Memoization {
    hit: bool,
}

impl Node {
    /// What a step's pod tells about its node; none for a pod that Argo did not make.
    pub(crate) fn from_pod(pod: &Pod) -> Option<Self> {
        let id = pod::annotation(pod, labels::NODE_ID)?;
        let name = pod::annotation(pod, labels::NODE_NAME)?;
        let display_name = name.rsplit_once('.').map_or(name, |(_, step)| step);
        let created_at = pod.metadata.creation_timestamp.as_ref();
        Some(Self {
            id: id.into(),
            name: name.to_owned(),
            display_name: display_name.to_owned(),
            type_: NodeType::Pod,
            phase: pod::phase(pod).parse().unwrap_or_default(),
            started_at: created_at.map(|time| time.0.to_string()),
            ..Default::default()
        })
    }

    /// The id of the Steps or DAG node whose template called this one. The root has none.
    pub fn boundary_id(&self) -> Option<&NodeId> {
        if self.boundary_id.as_str().is_empty() {
            return None;
        }
        Some(&self.boundary_id)
    }

    /// The display name without a loop's item or an attempt's number.
    pub fn bare_name(&self) -> &str {
        match self.display_name.split_once('(') {
            Some((bare_name, _)) => bare_name,
            None => &self.display_name,
        }
    }

    /// The number that ends the name of a retry's attempt, as in `load(2)`. The first is 0.
    pub fn attempt_number(&self) -> Option<usize> {
        let (_, number) = self.name.strip_suffix(')')?.rsplit_once('(')?;
        number.parse().ok()
    }

    /// The name of the template that it ran, which is empty for an inline template.
    pub fn template(&self) -> &str {
        match &self.template_ref {
            Some(reference) => &reference.template,
            None => &self.template_name,
        }
    }

    pub fn input_parameters(&self) -> Vec<Parameter> {
        parameters::listed_in(&self.inputs)
    }

    pub fn is_pod(&self) -> bool {
        self.type_ == NodeType::Pod
    }

    /// Whether the cluster made a pod for it. Its message is then about that pod, and can hold the
    /// step's own words.
    pub(crate) fn has_had_pod(&self) -> bool {
        let starts_as_pods = |words: &&str| self.message.starts_with(words);
        !self.host_node_name.is_empty()
            || self.message.contains("(exit code ")
            || PENDING_POD_REASONS.iter().any(starts_as_pods)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.phase, NodePhase::Failed | NodePhase::Error)
    }

    pub fn has_failed_pod(&self) -> bool {
        self.is_pod() && self.has_failed()
    }

    /// Whether the kernel killed its command for memory. With cgroup v2 that ends the whole container,
    /// so a copy of the step could not pause after it.
    pub fn was_killed_for_memory(&self) -> bool {
        self.has_failed() && self.message.contains("OOMKilled")
    }

    /// Whether its result came from Argo's memoization cache, so that nothing ran.
    pub fn is_from_cache(&self) -> bool {
        let memoization = self.memoization_status.as_ref();
        memoization.is_some_and(|status| status.hit)
    }
}

impl NodeId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for NodeId {
    fn from(id: &str) -> Self {
        Self(id.to_owned())
    }
}

impl From<NodeId> for String {
    fn from(id: NodeId) -> Self {
        id.0
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Default for NodeType {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

impl Default for NodePhase {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn types_and_phases_are_shown_as_argo_wrote_them() {
        for word in ["Pod", "DAG", "HTTP", "Skipped", "Failed", "Future", ""] {
            let node: Node = serde_json::from_value(json!({"type": word, "phase": word})).unwrap();
            assert_eq!(node.type_.to_string(), word);
            assert_eq!(node.phase.to_string(), word);
            assert_eq!(json!([node.type_, node.phase]), json!([word, word]));
            assert_eq!(node.type_ == NodeType::Dag, word == "DAG");
            assert_eq!(node.has_failed(), word == "Failed");
        }
    }
}
