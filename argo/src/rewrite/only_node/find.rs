//! Finding a node, and the template that it ran.

use stepshell_crds::TemplateOwner;

use crate::Node;
use crate::rewrite::{Stop, calls, listing};

/// These arrange other nodes, or stand for one that never ran.
const WITHOUT_INPUTS: [&str; 3] = ["StepGroup", "TaskGroup", "Skipped"];

pub(super) struct Address {
    /// None: the workflow itself.
    pub owner: Option<TemplateOwner>,
    pub template: String,
    /// From that template down to an inline one: each caller's node, and the name of the step in it.
    pub inline_path: Vec<(Node, String)>,
}

pub(super) fn node<'a>(nodes: &'a [Node], wanted: &str) -> Result<&'a Node, Stop> {
    let exact = nodes
        .iter()
        .find(|node| node.id == wanted)
        .or_else(|| nodes.iter().find(|node| node.name == wanted));
    let found = exact.map_or_else(
        || Vec::from_iter(nodes.iter().filter(|node| node.display_name == wanted)),
        |node| vec![node],
    );
    let choices = || {
        let pods = || nodes.iter().filter(|node| node.type_ == "Pod");
        let failed: Vec<&String> = pods()
            .filter(|node| node.has_failed_pod())
            .map(|node| &node.display_name)
            .collect();
        if failed.is_empty() {
            format!(
                "steps that ran: {}",
                listing(pods().map(|node| &node.display_name))
            )
        } else {
            format!("steps that failed: {}", listing(failed))
        }
    };
    match found[..] {
        [] => Err(Stop::Refused(format!(
            "the workflow has no node {wanted}; {}",
            choices()
        ))),
        [node] if WITHOUT_INPUTS.contains(&node.type_.as_str()) => Err(Stop::Refused(format!(
            "node {wanted} never ran a template of its own, so it has no inputs; {}",
            choices()
        ))),
        // The containers of a set share their pod, and run together.
        [node] if node.type_ == "Container" => Ok(nodes
            .iter()
            .find(|pod| {
                node.name
                    .rsplit_once('.')
                    .is_some_and(|(name, _)| pod.name == name)
            })
            .unwrap_or(node)),
        [node] => Ok(node),
        _ => Err(Stop::Refused(format!(
            "several nodes show as {wanted}; choose one by name: {}",
            listing(found.iter().map(|node| &node.name))
        ))),
    }
}

pub(super) fn address<'a>(nodes: &'a [Node], mut node: &'a Node) -> Result<Address, Stop> {
    let mut inline_path = Vec::new();
    while node.template().is_empty() {
        let caller = nodes
            .iter()
            .find(|caller| caller.id == node.boundary_id)
            .filter(|_| inline_path.len() < nodes.len());
        let caller = caller.ok_or_else(|| {
            Stop::Refused(format!(
                "node {} names no template; re-run the whole workflow",
                node.display_name
            ))
        })?;
        inline_path.insert(0, (caller.clone(), node.bare_name().to_owned()));
        node = caller;
    }
    let owner = match &node.template_ref {
        Some(reference) => Some(TemplateOwner {
            name: reference.name.clone(),
            cluster_scope: reference.cluster_scope,
        }),
        None => calls::parse_owner_key(&node.template_scope),
    };
    Ok(Address {
        owner,
        template: node.template().to_owned(),
        inline_path,
    })
}

/// The name of the node's step, if it is a valid one: the root goes by the workflow's name, and a hook by a path.
pub(super) fn step_name<'a>(node: &'a Node, nodes: &[Node]) -> &'a str {
    let is_root = retry_of(node, nodes).unwrap_or(node).boundary_id.is_empty();
    let is_valid = |name: &&str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    [node.bare_name(), node.template()]
        .into_iter()
        .skip(usize::from(is_root))
        .find(is_valid)
        .unwrap_or("step")
}

/// Which attempt it was, from 0. A Retry node stands for its last.
pub(super) fn attempt(node: &Node, nodes: &[Node]) -> usize {
    let number = |attempt: &Node| {
        attempt
            .name
            .strip_suffix(')')?
            .rsplit_once('(')?
            .1
            .parse()
            .ok()
    };
    let retry = retry_of(node, nodes).map(|_| node);
    let attempts = nodes
        .iter()
        .filter(|child| node.type_ == "Retry" && node.children.contains(&child.id));
    retry
        .into_iter()
        .chain(attempts)
        .filter_map(number)
        .max()
        .unwrap_or(0)
}

fn retry_of<'a>(node: &Node, nodes: &'a [Node]) -> Option<&'a Node> {
    nodes
        .iter()
        .find(|parent| parent.type_ == "Retry" && parent.children.contains(&node.id))
}
