//! Taking the agent off a debug copy, so that a copy of it is not wrapped twice.

use serde_json::Value;
use stepshell_agent_protocol::arguments::{FromImage, RunOptions};
use stepshell_agent_protocol::{paths, variables};

use super::commands;
use crate::agent;
use crate::graph::{TemplateGraph, main_containers};
use crate::json::Json;

/// Makes each template what it was before it got the agent.
pub(in crate::rewrite) fn undo(graph: &mut TemplateGraph) {
    for template in graph.templates() {
        unwrap_template(graph.body_mut(template));
    }
}

fn unwrap_template(template: &mut Value) {
    let mut retry_strategy = Value::Null;
    for main in main_containers(template) {
        if let Some(container) = main.slot.of_mut(template)
            && container["command"][0] == paths::PROGRAM
        {
            let options = unwrap_container(container);
            if let Some(attempts) = options.attempts {
                retry_strategy.set(&["retries"], attempts);
            }
            if let Some(delay) = options.retry_delay {
                retry_strategy.set(&["duration"], delay);
            }
        }
    }
    template.remove_named("initContainers", |name| name == agent::NAME);
    template.remove_named("volumes", |name| name == agent::NAME);
    if !retry_strategy.is_null() {
        template.set(&["containerSet", "retryStrategy"], retry_strategy);
    }
}

/// Restores a wrapped container, and returns the options that its agent had.
fn unwrap_container(container: &mut Value) -> RunOptions {
    container.remove_named("env", variables::is_for_agent);
    container.remove_named("volumeMounts", |name| name == agent::NAME);
    let wrapped = container.items("/command");
    let Some(own_words) = commands::unwrapped(wrapped).map(<[Value]>::to_vec) else {
        return RunOptions::default();
    };
    let options = RunOptions::from_wrapper(wrapped.iter().filter_map(Value::as_str));
    match options.from_image {
        None => container.set(&["command"], own_words),
        Some(FromImage::Command) => {
            container.remove("command");
        }
        Some(FromImage::CommandAndArguments) => {
            container.remove("command");
            container.remove("args");
        }
    }
    options
}
