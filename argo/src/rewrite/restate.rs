//! Keeping a `podSpecPatch` from undoing the overrides, the pauses and the agent.
//!
//! Those are written into a template's containers, and Argo applies patches later. So whatever a
//! patch may change is *restated*: said again at the end of the last patch, which is the template's.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stepshell_agent_protocol::arguments::SEPARATOR;
use stepshell_agent_protocol::paths;
use stepshell_agent_protocol::variables::{
    ARGO_PAUSE_AFTER, ARGO_PAUSE_BEFORE, PAUSE_ON_FAILURE, POD_UID,
};
use stepshell_crds::{Overrides, WarningReason};

use super::messages::{Warnings, listing};
use super::only_node::OnlyNode;
use super::plan::PausePlan;
use super::pod_patch::{self, ContainerPatches};
use super::{patch_expression, replaced};
use crate::graph::{
    CallKind, ContainerId, MainContainer, Section, TemplateGraph, TemplateId, main_containers,
};
use crate::json::Json;
use crate::variables;

/// The variables without which a breakpoint does not work.
const FOR_BREAKPOINTS: [&str; 4] = [
    ARGO_PAUSE_BEFORE,
    ARGO_PAUSE_AFTER,
    PAUSE_ON_FAILURE,
    POD_UID,
];

/// A run's overrides, and the container that got them.
#[derive(Clone, Copy)]
pub(super) struct Overridden<'a> {
    pub container: ContainerId,
    pub overrides: &'a Overrides,
}

/// Writes out the patch of a run's only step, if it is just a parameter whose value is known. The
/// later passes can then read it, and the step can have the agent.
pub(super) fn spell_out_known_patch(graph: &mut TemplateGraph, only_node: Option<&OnlyNode>) {
    let only_step = match only_node {
        Some(only_node) => only_node.template(graph),
        None => graph
            .spec()
            .text("/entrypoint")
            .and_then(|name| graph.template_named(name)),
    };
    if let Some(template) = only_step
        && !main_containers(graph.body(template)).is_empty()
        && let Some(patch) = known_patch(graph, template)
    {
        replaced::set(graph.body_mut(template), "podSpecPatch", patch);
    }
}

fn known_patch(graph: &TemplateGraph, template: TemplateId) -> Option<String> {
    let text = pod_patch::last_text(graph, template)?;
    let tags: Vec<&str> = variables::tags(text).collect();
    let [tag] = tags[..] else {
        return None;
    };
    if !variables::literals(text).all(|literal| literal.trim().is_empty()) {
        return None;
    }
    let parameter = match tag.strip_prefix("workflow.parameters.") {
        Some(name) => graph.spec().item_named("/arguments/parameters", name)?,
        None => only_argument(graph, template, tag.strip_prefix("inputs.parameters.")?)?,
    };
    let value = parameter.text("/value")?;
    pod_patch::parse(value)?;
    Some(value.to_owned())
}

/// The argument for an input of a template that is called from just one place.
fn only_argument<'a>(
    graph: &'a TemplateGraph,
    template: TemplateId,
    input: &str,
) -> Option<&'a Value> {
    let [call] = graph.callers(template)[..] else {
        return None;
    };
    if graph.call(call).kind != CallKind::Main || graph.reach(Section::Workflow).meets_unknown_call
    {
        return None;
    }
    graph
        .call_site(call)
        .item_named("/arguments/parameters", input)
}

/// Restates what is at risk in each template that stops or is overridden.
pub(super) fn over_patches(
    graph: &mut TemplateGraph,
    plan: &PausePlan,
    overridden: Option<Overridden>,
    warnings: &mut Warnings,
) {
    let mut templates: BTreeSet<TemplateId> = plan.templates.keys().copied().collect();
    templates.extend(overridden.map(|overridden| overridden.container.template));
    let mut uncertain = Vec::new();
    for template in templates {
        let mut entries = Vec::new();
        for container in main_containers(graph.body(template)) {
            entries.extend(entry_for(graph, template, &container, overridden));
        }
        if entries.is_empty() {
            continue;
        }
        let text = pod_patch::last_text(graph, template).unwrap_or("{}");
        let mut patch = with_containers(text, &entries);
        if patch.is_none() {
            uncertain.push(graph.original_name(template).to_owned());
            patch = patch_expression::with_containers(text, &entries);
        }
        if let Some(patch) = patch {
            replaced::set(graph.body_mut(template), "podSpecPatch", patch);
        }
    }
    if !uncertain.is_empty() {
        warnings.add(
            WarningReason::PatchWins,
            format!(
                "these have a podSpecPatch that is computed at run time: {}. Unless it is JSON \
                 that comes from parameters, what it sets wins over overrides and over the \
                 variables of breakpoints",
                listing(uncertain)
            ),
        );
    }
}

/// Adds entries to a patch's `containers`, which Kubernetes merges in order even where a name
/// repeats. None if the patch cannot be read.
fn with_containers(text: &str, entries: &[Value]) -> Option<String> {
    let mut patch = pod_patch::parse(text)?;
    for entry in entries {
        patch.push_to("containers", entry.clone());
    }
    Some(patch.to_string())
}

/// Makes the entry that restates what is at risk in one container. None if nothing is.
fn entry_for(
    graph: &TemplateGraph,
    template: TemplateId,
    main: &MainContainer,
    overridden: Option<Overridden>,
) -> Option<Value> {
    let patches = ContainerPatches::read(graph, template, &main.name);
    let container = main.slot.of(graph.body(template));
    let mut entry = Value::Null;
    let mut our_variables = FOR_BREAKPOINTS.to_vec();
    let slot = main.slot;
    if let Some(Overridden {
        container,
        overrides,
    }) = overridden
        && container == (ContainerId { template, slot })
    {
        restate_overrides(&mut entry, overrides, &patches);
        our_variables.extend(overrides.env.iter().map(|variable| variable.name.as_str()));
    }
    for variable in container.items("/env") {
        if let Some(name) = variable.text("/name")
            && our_variables.contains(&name)
            && patches.may_change_variable(name)
        {
            entry.push_to("env", with_one_source(variable));
        }
    }
    if let Some(wrapper) = agent_wrapper(container)
        && let Some(command) = pod_patch::command(graph, template, &main.name)
    {
        entry.set(&["command"], [wrapper, &command].concat());
    }
    if entry.is_null() {
        return None;
    }
    entry.set(&["name"], main.name.as_str());
    Some(entry)
}

fn restate_overrides(entry: &mut Value, overrides: &Overrides, patches: &ContainerPatches) {
    if let Some(image) = &overrides.image
        && patches.may_set("image")
    {
        entry.set(&["image"], image.as_str());
    }
    if let Some(resources) = &overrides.resources
        && patches.may_set("resources")
    {
        entry.set(&["resources"], json!(resources));
    }
}

/// Gives a variable a null for the source that it lacks, which removes that of an earlier patch.
fn with_one_source(variable: &Value) -> Value {
    json!({
        "name": variable["name"],
        "value": variable["value"],
        "valueFrom": variable["valueFrom"],
    })
}

/// The agent's words at the start of a container's command, with their separator.
fn agent_wrapper(container: &Value) -> Option<&[Value]> {
    let words = container.items("/command");
    if words.first()? != paths::PROGRAM {
        return None;
    }
    let separator = words.iter().position(|word| word == SEPARATOR)?;
    Some(&words[..=separator])
}
