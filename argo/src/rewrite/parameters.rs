//! The workflow's parameters: new values, and values that are missing.

use std::collections::BTreeSet;

use serde_json::Value;
use stepshell_crds::{Parameter, WarningReason};

use super::messages::{Warnings, listing};
use super::refusal::Refusal;
use super::source::Source;
use crate::graph::{Section, TemplateGraph};
use crate::json::{Json, scalar_text};
use crate::variables;

const DECLARED: &str = "/arguments/parameters";
/// Fields that the controller saves with their variables filled in, and that hold text which a
/// parameter could have supplied.
const FILLED_IN: [&str; 10] = [
    "hooks",
    "nodeSelector",
    "podMetadata",
    "podSpecPatch",
    "serviceAccountName",
    "synchronization",
    "templateDefaults",
    "tolerations",
    "volumeClaimTemplates",
    "volumes",
];

/// Gives the workflow's parameters their new values.
pub(super) fn apply(
    graph: &mut TemplateGraph,
    source: &Source,
    changes: &[Parameter],
    warnings: &mut Warnings,
) -> Result<(), Refusal> {
    let known = known_names(graph);
    // Only the spec of a workflow that has started is filled in, and never that of its base.
    let is_filled_in = source.owner.is_none() && !source.workflow.state().phase.is_empty();
    for change in changes {
        if !known.contains(&change.name) {
            return Err(Refusal(format!(
                "the workflow has no parameter {}; it has: {}",
                change.name,
                listing(known)
            )));
        }
        let old_value = replace_value(graph.spec_mut(), change)?;
        if is_filled_in && !old_value.is_empty() && old_value != change.value {
            warn_if_frozen(graph.spec(), &change.name, &old_value, warnings);
        }
    }
    Ok(())
}

/// Sets one parameter and returns its old value, which is empty if it had none.
fn replace_value(spec: &mut Value, change: &Parameter) -> Result<String, Refusal> {
    let Parameter { name, value } = change;
    let parameter = spec.entry_named(&["arguments", "parameters"], name);
    let choices = parameter.items("/enum");
    let allowed: Vec<String> = choices.iter().filter_map(scalar_text).collect();
    if !allowed.is_empty() && !allowed.contains(value) {
        return Err(Refusal(format!(
            "parameter {name} cannot be {value:?}; it takes: {}",
            listing(allowed)
        )));
    }
    let old_value = scalar_text(&parameter["value"]).unwrap_or_default();
    parameter.remove("valueFrom");
    parameter.set(&["value"], value.as_str());
    Ok(old_value)
}

fn warn_if_frozen(spec: &Value, name: &str, old_value: &str, warnings: &mut Warnings) {
    let mut frozen = Vec::new();
    for field in FILLED_IN {
        if let Some(content) = spec.get(field)
            && content.to_string().contains(old_value)
        {
            frozen.push(field);
        }
    }
    if !frozen.is_empty() {
        warnings.add(
            WarningReason::ParameterFrozen,
            format!(
                "the old value of {name} appears in {}, where Argo has written it in for good, so \
                 it stays there",
                listing(frozen)
            ),
        );
    }
}

/// Refuses a workflow that has a parameter without a value. Argo would accept the copy, and fail it
/// a moment later.
pub(super) fn require_values(graph: &TemplateGraph) -> Result<(), Refusal> {
    let mut missing = read_by_templates(graph);
    for input in entrypoint_inputs(graph) {
        if !has_value(input) && input["default"].is_null() {
            missing.extend(input.text("/name"));
        }
    }
    for declared in graph.spec().names(DECLARED) {
        missing.remove(declared);
    }
    for parameter in graph.spec().items(DECLARED) {
        if !has_value(parameter) {
            missing.extend(parameter.text("/name"));
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    Err(Refusal(format!(
        "these parameters have no value, so give them one: {}",
        listing(missing)
    )))
}

fn has_value(parameter: &Value) -> bool {
    !parameter["value"].is_null() || !parameter["valueFrom"].is_null()
}

/// The parameters that the workflow declares, that its entrypoint takes, or that a template reads.
fn known_names(graph: &TemplateGraph) -> BTreeSet<String> {
    let mut names = read_by_templates(graph);
    names.extend(graph.spec().names(DECLARED));
    for input in entrypoint_inputs(graph) {
        names.extend(input.text("/name"));
    }
    names.into_iter().map(str::to_owned).collect()
}

fn entrypoint_inputs(graph: &TemplateGraph) -> &[Value] {
    let name = graph.spec().text("/entrypoint").unwrap_or_default();
    match graph.template_named(name) {
        Some(entrypoint) => graph.body(entrypoint).items("/inputs/parameters"),
        None => &[],
    }
}

/// The names in `{{workflow.parameters.NAME}}`, in every template that the run reaches.
fn read_by_templates(graph: &TemplateGraph) -> BTreeSet<&str> {
    let mut tags = Vec::new();
    for template in graph.reach(Section::Workflow).templates {
        tags.extend(variables::all_tags(graph.body(template)));
        for step in graph.steps(template) {
            tags.extend(variables::all_tags(&graph.step(*step).body));
        }
    }
    tags.into_iter()
        .filter_map(|tag| tag.strip_prefix("workflow.parameters."))
        // That one is Argo's own: all the parameters together.
        .filter(|name| *name != "json")
        .collect()
}
