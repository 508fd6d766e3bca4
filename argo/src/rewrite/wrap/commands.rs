//! Which containers the agent wraps, and what each of them runs.

use std::collections::HashMap;

use serde_json::Value;
use stepshell_agent_protocol::arguments::{FromImage, SEPARATOR};

use crate::graph::{
    ContainerId, ContainerSlot, MainContainer, TemplateGraph, TemplateId, main_containers,
};
use crate::json::Json;
use crate::rewrite::plan::ContainerStops;
use crate::rewrite::pod_patch::{self, ContainerPatches};

/// What is known of the containers that leave their command to their image.
pub(in crate::rewrite) type ImageCommands = HashMap<ContainerId, ImageCommand>;

/// What an image runs when it is given no command.
pub(in crate::rewrite) struct ImageCommand {
    pub words: Vec<Value>,
    pub arguments: Vec<Value>,
}

/// What decides a container's command.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum CommandSource {
    /// A `podSpecPatch`, which replaces the agent too unless that is restated in it.
    Patch,
    Template,
    Defaults,
    Image,
}

/// What a container runs.
pub(super) struct Command {
    pub container: MainContainer,
    pub words: Vec<Value>,
    /// The image's arguments, if they apply. Setting a command would otherwise drop them.
    pub image_arguments: Option<Vec<Value>>,
    source: CommandSource,
}

impl Command {
    /// What wrapping writes into the container that the template did not have.
    pub fn borrowed_parts(&self) -> Option<FromImage> {
        if self.source == CommandSource::Template {
            None
        } else if self.image_arguments.is_some() {
            Some(FromImage::CommandAndArguments)
        } else {
            Some(FromImage::Command)
        }
    }
}

/// The retry strategy of a template's containerSet, if it retries.
pub(super) fn retries_of_set(template: &Value) -> Option<&Value> {
    let strategy = &template["containerSet"]["retryStrategy"];
    if strategy["retries"].is_null() {
        return None;
    }
    Some(strategy)
}

/// Lists the containers of a template that get the agent: those that stop, or all of a set that
/// retries. The executor would retry the agent, pauses and all, so a set's retries move into it.
pub(super) fn containers_to_wrap(template: &Value, stops: &ContainerStops) -> Vec<MainContainer> {
    let mut containers = main_containers(template);
    if retries_of_set(template).is_none() {
        containers.retain(|container| stops.contains_key(&container.name));
    }
    containers
}

/// Finds the command of each container that gets the agent. None if any of them is unknown.
pub(super) fn of_template(
    graph: &TemplateGraph,
    template: TemplateId,
    stops: &ContainerStops,
    from_images: &ImageCommands,
) -> Option<Vec<Command>> {
    containers_to_wrap(graph.body(template), stops)
        .into_iter()
        .map(|container| of_container(graph, template, container, from_images))
        .collect()
}

fn of_container(
    graph: &TemplateGraph,
    template: TemplateId,
    container: MainContainer,
    from_images: &ImageCommands,
) -> Option<Command> {
    let slot = container.slot;
    let own = slot.of(graph.body(template));
    let default = slot.of(graph.defaults());
    let mut source = source_of(graph, template, &container);
    let mut patched = Vec::new();
    if source == CommandSource::Patch {
        patched = pod_patch::command(graph, template, &container.name)?;
        // The template's own command never runs, but `undo` has to find it.
        if !own.items("/command").is_empty() {
            source = CommandSource::Template;
        }
    }
    let mut image_arguments = None;
    let words = match source {
        CommandSource::Patch => &patched,
        CommandSource::Template => own.items("/command"),
        CommandSource::Defaults => default.items("/command"),
        CommandSource::Image => {
            let image = from_images.get(&ContainerId { template, slot })?;
            let has_arguments = own.get("args").is_some() || default.get("args").is_some();
            // Argo appends a script's path by itself.
            if !has_arguments && slot != ContainerSlot::Script {
                image_arguments = Some(image.arguments.clone());
            }
            &image.words
        }
    };
    Some(Command {
        container,
        words: words.to_vec(),
        image_arguments,
        source,
    })
}

pub(super) fn source_of(
    graph: &TemplateGraph,
    template: TemplateId,
    container: &MainContainer,
) -> CommandSource {
    let has_command = |section: &Value| !container.slot.of(section).items("/command").is_empty();
    if ContainerPatches::read(graph, template, &container.name).may_set("command") {
        CommandSource::Patch
    } else if has_command(graph.body(template)) {
        CommandSource::Template
    } else if has_command(graph.defaults()) {
        CommandSource::Defaults
    } else {
        CommandSource::Image
    }
}

/// Takes off the words of a wrapper, the agent's or the executor's. None if there is none.
pub(super) fn unwrapped(words: &[Value]) -> Option<&[Value]> {
    let separator = words.iter().position(|word| word == SEPARATOR)?;
    Some(&words[separator + 1..])
}
