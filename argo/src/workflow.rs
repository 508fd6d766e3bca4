//! Reading a Workflow.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::GzDecoder;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use stepshell_crds::Parameter;

use crate::json::{Json, scalar_text};
use crate::{labels, names, pod};

/// Room for some 50,000 nodes, and a stop for a compression bomb.
const MAX_NODES_BYTES: u64 = 64 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Workflow {
    pub metadata: ObjectMeta,
    pub(crate) spec: Value,
    pub(crate) status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Status {
    #[serde(flatten)]
    state: WorkflowState,
    nodes: BTreeMap<String, Node>,
    compressed_nodes: String,
    offload_node_status_version: String,
    /// Referenced templates as they ran, by `namespaced/OWNER/NAME` or `cluster/OWNER/NAME`.
    pub stored_templates: Map<String, Value>,
    pub stored_workflow_template_spec: Value,
    pub artifact_repository_ref: Value,
    pub outputs: Value,
}

/// A Workflow without its spec and nodes, for lists and watches.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct WorkflowSummary {
    pub metadata: ObjectMeta,
    pub status: WorkflowState,
}

#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkflowState {
    /// Empty until the controller has seen the workflow.
    pub phase: String,
    pub message: String,
    pub progress: String,
    pub started_at: Option<String>,
    pub finished_at: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    pub id: String,
    pub name: String,
    pub display_name: String,
    #[serde(rename = "type")]
    pub type_: String,
    pub phase: String,
    pub message: String,
    pub started_at: Option<String>,
    pub finished_at: Option<String>,
    pub children: Vec<String>,
    #[serde(rename = "boundaryID")]
    pub boundary_id: String,
    /// Parameters and artifacts, resolved.
    pub(crate) inputs: Value,
    pub(crate) outputs: Value,
    #[serde(rename = "podIP")]
    pub(crate) pod_ip: String,
    /// Where `template_name` was looked up.
    pub(crate) template_scope: String,
    pub(crate) template_name: String,
    pub(crate) template_ref: Option<TemplateRef>,
    pub(crate) memoization_status: Option<Memoization>,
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
pub(crate) struct Memoization {
    hit: bool,
}

#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum NodesError {
    #[error("Argo keeps this workflow's nodes in its own database, which stepshell cannot read")]
    Offloaded,
    #[error(
        "this workflow's nodes are compressed with something other than gzip, which stepshell cannot read"
    )]
    UnknownCompression,
    #[error("this workflow's nodes unpack to more than {} MiB", MAX_NODES_BYTES >> 20)]
    TooLarge,
    #[error("this workflow's compressed nodes are damaged: {0}")]
    Damaged(String),
}

impl Workflow {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn state(&self) -> &WorkflowState {
        &self.status.state
    }

    /// Whether it will run an exit handler or a hook of its own.
    pub fn has_handlers(&self) -> bool {
        self.spec.text("/onExit").is_some()
            || self
                .spec
                .at("/hooks")
                .as_object()
                .is_some_and(|hooks| !hooks.is_empty())
    }

    pub fn parameters(&self) -> Vec<Parameter> {
        let stored = &self.status.stored_workflow_template_spec;
        parameters(
            if stored.is_object() {
                stored
            } else {
                &self.spec
            }
            .at("/arguments"),
        )
    }

    pub(crate) fn without_nodes(&self) -> Self {
        let Status {
            stored_templates,
            stored_workflow_template_spec,
            ..
        } = &self.status;
        let status = Status {
            stored_templates: stored_templates.clone(),
            stored_workflow_template_spec: stored_workflow_template_spec.clone(),
            ..Default::default()
        };
        Self {
            metadata: self.metadata.clone(),
            spec: self.spec.clone(),
            status,
        }
    }

    /// The nodes, in the order in which they started.
    pub fn nodes(&self) -> Result<Vec<Node>, NodesError> {
        if !self.status.offload_node_status_version.is_empty() {
            return Err(NodesError::Offloaded);
        }
        // A node is large, so it is boxed while it is sorted.
        let mut nodes: Vec<Box<Node>> = if self.status.compressed_nodes.is_empty() {
            self.status.nodes.values().cloned().map(Box::new).collect()
        } else {
            decompress(&self.status.compressed_nodes)?
                .into_values()
                .collect()
        };
        nodes.sort_by(|a, b| (&a.started_at, &a.name).cmp(&(&b.started_at, &b.name)));
        Ok(nodes.into_iter().map(|node| *node).collect())
    }

    /// The name that a node's pod has or had; none for a node that never had one.
    pub fn pod_name(&self, node: &Node) -> Option<String> {
        if node.type_ != "Pod"
            || node
                .memoization_status
                .as_ref()
                .is_some_and(|cache| cache.hit)
        {
            return None;
        }
        let format = self
            .metadata
            .annotations
            .as_ref()
            .and_then(|annotations| annotations.get(labels::POD_NAME_FORMAT));
        Some(match format.map(String::as_str) {
            Some("v1") => node.id.clone(),
            _ => names::pod_name(self.name(), &node.name, node.template()),
        })
    }
}

impl Node {
    /// What a step's pod tells about its node, for when the workflow's own nodes cannot be read.
    pub fn from_pod(pod: &Pod) -> Option<Self> {
        let name = pod::annotation(pod, labels::NODE_NAME)?;
        Some(Self {
            id: pod::annotation(pod, labels::NODE_ID)?.to_owned(),
            name: name.to_owned(),
            display_name: name
                .rsplit_once('.')
                .map_or(name, |(_, step)| step)
                .to_owned(),
            type_: "Pod".to_owned(),
            phase: pod::phase(pod).to_owned(),
            started_at: pod
                .metadata
                .creation_timestamp
                .as_ref()
                .map(|time| time.0.to_string()),
            ..Default::default()
        })
    }

    /// Without the loop's item or the attempt's number.
    pub(crate) fn bare_name(&self) -> &str {
        self.display_name.split('(').next().unwrap_or_default()
    }

    pub fn input_parameters(&self) -> Vec<Parameter> {
        parameters(&self.inputs)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.phase.as_str(), "Failed" | "Error")
    }

    pub fn has_failed_pod(&self) -> bool {
        self.type_ == "Pod" && self.has_failed()
    }

    /// Empty for an inline template.
    pub fn template(&self) -> &str {
        self.template_ref
            .as_ref()
            .map_or(&self.template_name, |reference| &reference.template)
    }
}

/// The failed steps that are worth running again: of a retried step its last attempt, and none if that passed.
pub fn failed_steps(nodes: &[Node]) -> Vec<&Node> {
    let retries = nodes.iter().filter(|node| node.type_ == "Retry");
    let names = HashMap::<_, _>::from_iter(nodes.iter().map(|node| (&node.id, &node.name)));
    let is_attempt = |retry: &Node, id: &String| {
        names
            .get(id)
            .and_then(|name| name.strip_prefix(&retry.name))
            .is_some_and(|rest| rest.starts_with('('))
    };
    let overtaken: BTreeSet<&String> = retries
        .filter(|retry| retry.children.len() > 1)
        .flat_map(|retry| {
            retry
                .children
                .iter()
                .rev()
                .filter(move |id| is_attempt(retry, id))
                .skip(1)
        })
        .collect();
    nodes
        .iter()
        .filter(|node| node.has_failed_pod() && !overtaken.contains(&node.id))
        .collect()
}

fn parameters(holder: &Value) -> Vec<Parameter> {
    let parameter = |item: &Value| {
        Some(Parameter {
            name: item.text("/name")?.to_owned(),
            value: scalar_text(item.at("/value")).unwrap_or_default(),
        })
    };
    holder
        .items("/parameters")
        .iter()
        .filter_map(parameter)
        .collect()
}

fn decompress(encoded: &str) -> Result<BTreeMap<String, Box<Node>>, NodesError> {
    let damaged = |error: &dyn std::error::Error| NodesError::Damaged(error.to_string());
    let compressed = STANDARD.decode(encoded).map_err(|error| damaged(&error))?;
    if !compressed.starts_with(&GZIP_MAGIC) {
        return Err(NodesError::UnknownCompression);
    }
    let mut json = Vec::new();
    GzDecoder::new(compressed.as_slice())
        .take(MAX_NODES_BYTES + 1)
        .read_to_end(&mut json)
        .map_err(|error| damaged(&error))?;
    if json.len() as u64 > MAX_NODES_BYTES {
        return Err(NodesError::TooLarge);
    }
    // Checking all of it for UTF-8 at once is faster than string by string.
    serde_json::from_str(str::from_utf8(&json).map_err(|error| damaged(&error))?)
        .map_err(|error| damaged(&error))
}

macro_rules! workflow_resource {
    ($view:ty) => {
        impl k8s_openapi::Resource for $view {
            const API_VERSION: &'static str = "argoproj.io/v1alpha1";
            const GROUP: &'static str = "argoproj.io";
            const KIND: &'static str = "Workflow";
            const VERSION: &'static str = "v1alpha1";
            const URL_PATH_SEGMENT: &'static str = "workflows";
            type Scope = k8s_openapi::NamespaceResourceScope;
        }

        impl k8s_openapi::Metadata for $view {
            type Ty = ObjectMeta;

            fn metadata(&self) -> &ObjectMeta {
                &self.metadata
            }

            fn metadata_mut(&mut self) -> &mut ObjectMeta {
                &mut self.metadata
            }
        }
    };
}

workflow_resource!(Workflow);
workflow_resource!(WorkflowSummary);

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::json;

    use super::*;

    fn workflow(status: Value) -> Workflow {
        serde_json::from_value(json!({"metadata": {"name": "w"}, "status": status})).unwrap()
    }

    fn packed(bytes: &[u8]) -> Workflow {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(bytes).unwrap();
        workflow(json!({"compressedNodes": STANDARD.encode(gzip.finish().unwrap())}))
    }

    #[test]
    fn compressed_nodes_are_read_in_starting_order() {
        let nodes = json!({"a": {"id": "a", "startedAt": "2026-01-02T00:00:00Z"}, "b": {"id": "b", "startedAt": "2026-01-01T00:00:00Z"}});
        let ids: Vec<_> = packed(nodes.to_string().as_bytes())
            .nodes()
            .unwrap()
            .into_iter()
            .map(|node| node.id)
            .collect();
        assert_eq!(ids, ["b", "a"]);
    }

    #[test]
    fn unreadable_nodes_say_why() {
        assert_eq!(
            workflow(json!({"offloadNodeStatusVersion": "fnv:1"}))
                .nodes()
                .unwrap_err(),
            NodesError::Offloaded
        );
        assert_eq!(
            workflow(json!({"compressedNodes": "KLUv/Q=="}))
                .nodes()
                .unwrap_err(),
            NodesError::UnknownCompression
        );
        assert!(matches!(packed(b"[").nodes(), Err(NodesError::Damaged(_))));
        assert_eq!(
            packed(&vec![b' '; 65 << 20]).nodes().unwrap_err(),
            NodesError::TooLarge
        );
    }

    #[test]
    fn only_nodes_that_ran_a_pod_name_one() {
        let mut workflow = workflow(json!({"nodes": {
            "1": {"id": "w-1", "name": "w.a", "type": "Pod", "templateRef": {"name": "library", "template": "t"}},
            "2": {"id": "w-2", "name": "w.b", "type": "Pod", "memoizationStatus": {"hit": true}},
            "3": {"id": "w-3", "name": "w.c", "type": "Retry"},
        }}));
        let names = |workflow: &Workflow| {
            workflow
                .nodes()
                .unwrap()
                .iter()
                .map(|node| workflow.pod_name(node))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            names(&workflow),
            [Some(names::pod_name("w", "w.a", "t")), None, None]
        );
        workflow.metadata.annotations =
            Some([(labels::POD_NAME_FORMAT.to_owned(), "v1".to_owned())].into());
        assert_eq!(names(&workflow)[0].as_deref(), Some("w-1"));
    }
}
