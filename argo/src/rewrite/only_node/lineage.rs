//! Where a node stood in the original: who called it, by which name, and as which attempt.

use jiff::Timestamp;

use crate::nodes::{Node, NodeTree, NodeType};

/// Lists the Steps and DAG nodes above a node, from the outermost to its own caller.
pub(super) fn callers<'a>(tree: &'a NodeTree, node: &'a Node) -> Vec<&'a Node> {
    let mut callers = Vec::new();
    let mut inner = node;
    // The length check ends the walk in a status whose boundaries go in circles.
    while let Some(caller) = tree.boundary(inner)
        && callers.len() < tree.len()
    {
        callers.push(caller);
        inner = caller;
    }
    callers.reverse();
    callers
}

/// The Retry node of which this node is an attempt, or else the node itself.
pub(super) fn with_all_attempts<'a>(tree: &'a NodeTree, node: &'a Node) -> &'a Node {
    match tree.retry_of(node) {
        // A Retry node's hooks are among its children too.
        Some(retry) if node.name.starts_with(&format!("{}(", retry.name)) => retry,
        _ => node,
    }
}

/// Lists the attempts before a node, first to last. A Retry node stands for its last attempt.
pub(super) fn earlier_attempts<'a>(tree: &'a NodeTree, node: &'a Node) -> Vec<&'a Node> {
    let mut attempts = tree.attempts(with_all_attempts(tree, node));
    match attempts.iter().position(|attempt| attempt.id == node.id) {
        Some(position) => attempts.truncate(position),
        None => drop(attempts.pop()),
    }
    attempts
}

/// A Retry node's last attempt, or else the node itself.
pub(super) fn last_attempt<'a>(tree: &'a NodeTree, node: &'a Node) -> &'a Node {
    tree.attempts(node).pop().unwrap_or(node)
}

/// The name of the step or task that a node is, with its loop's item. A hook has none.
///
/// It is read from the node's path, as a template can choose its own display name.
pub(super) fn name_within<'a>(caller: &Node, node: &'a Node) -> Option<&'a str> {
    let below_caller = node.name.strip_prefix(&caller.name)?;
    let (_group, name) = below_caller.split_once('.')?;
    // A step's name has no dot, but its item may.
    let is_hook = name.contains('.') && !name.ends_with(')');
    if is_hook { None } else { Some(name) }
}

/// The word by which a caller's variables name its steps.
pub(super) fn word_for_steps(caller: &Node) -> &'static str {
    match caller.type_ {
        NodeType::Dag => "tasks",
        _ => "steps",
    }
}

/// The seconds from one of Argo's times to another.
pub(super) fn seconds_between(from: Option<&str>, to: Option<&str>) -> Option<i64> {
    let from: Timestamp = from?.parse().ok()?;
    let to: Timestamp = to?.parse().ok()?;
    Some(to.as_second() - from.as_second())
}

/// Whether one node had ended by the second in which another started.
pub(super) fn ended_before(earlier: &Node, later: &Node) -> bool {
    let gap = seconds_between(earlier.finished_at.as_deref(), later.started_at.as_deref());
    gap.is_some_and(|seconds| seconds >= 0)
}
