//! Nodes with their ids, types and phases as strings, for callers that do not use the tree.

use std::ops::Deref;

use k8s_openapi::api::core::v1::Pod;

use crate::nodes::{self, NodeTree, NodesError};
use crate::workflow::Workflow;

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub id: String,
    pub name: String,
    pub display_name: String,
    pub type_: String,
    pub phase: String,
    pub message: String,
    pub started_at: Option<String>,
    pub finished_at: Option<String>,
    pub children: Vec<String>,
    pub boundary_id: String,
    typed: nodes::Node,
}

impl Node {
    pub fn from_pod(pod: &Pod) -> Option<Self> {
        nodes::Node::from_pod(pod).map(Self::new)
    }

    fn new(typed: nodes::Node) -> Self {
        let boundary_id = typed.boundary_id().cloned().unwrap_or_default();
        Self {
            id: typed.id.to_string(),
            name: typed.name.clone(),
            display_name: typed.display_name.clone(),
            type_: typed.type_.to_string(),
            phase: typed.phase.to_string(),
            message: typed.message.clone(),
            started_at: typed.started_at.clone(),
            finished_at: typed.finished_at.clone(),
            children: typed.children.iter().map(ToString::to_string).collect(),
            boundary_id: boundary_id.into(),
            typed,
        }
    }
}

impl Deref for Node {
    type Target = nodes::Node;

    fn deref(&self) -> &nodes::Node {
        &self.typed
    }
}

impl Workflow {
    /// The nodes of [`Workflow::node_tree`], as a list.
    pub fn nodes(&self) -> Result<Vec<Node>, NodesError> {
        Ok(self.node_tree()?.into_iter().map(Node::new).collect())
    }
}

/// [`NodeTree::failed_steps`], for a list.
pub fn failed_steps(nodes: &[Node]) -> Vec<&Node> {
    let stored = nodes
        .iter()
        .map(|node| (node.id.clone(), Box::new(node.typed.clone())));
    let tree = NodeTree::from_stored(stored.collect());
    let failed = tree.failed_steps();
    nodes
        .iter()
        .filter(|node| failed.iter().any(|step| step.id == node.typed.id))
        .collect()
}
