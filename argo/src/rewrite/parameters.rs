//! The workflow's parameters: new values, and values that are missing.

use std::collections::BTreeSet;

use serde_json::Value;
use stepshell_crds::{Parameter, WarningReason};

use super::messages::{Warnings, listing};
use super::refusal::Refusal;
use super::source::Source;
use crate::graph::{Section, TemplateGraph, TemplateId};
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

/// Refuses a mistyped name before anything is fetched, if Argo stored the referenced templates.
/// Otherwise only the import shows which parameters those read.
pub(super) fn check_names_early(
    graph: &TemplateGraph,
    source: &Source,
    changes: &[Parameter],
) -> Result<(), Refusal> {
    if source.workflow.status.stored_templates.is_empty() {
        return Ok(());
    }
    require_known_names(graph, source, changes)
}

fn require_known_names(
    graph: &TemplateGraph,
    source: &Source,
    changes: &[Parameter],
) -> Result<(), Refusal> {
    if changes.is_empty() {
        return Ok(());
    }
    let known = known_names(graph, source);
    match changes.iter().find(|change| !known.contains(&change.name)) {
        None => Ok(()),
        Some(unknown) => Err(Refusal(format!(
            "the workflow has no parameter {}; it has: {}",
            unknown.name,
            listing(known)
        ))),
    }
}

/// Gives the workflow's parameters their new values.
pub(super) fn apply(
    graph: &mut TemplateGraph,
    source: &Source,
    changes: &[Parameter],
    warnings: &mut Warnings,
) -> Result<(), Refusal> {
    require_known_names(graph, source, changes)?;
    // Only the spec of a workflow that has started is filled in, and never that of its base.
    let is_filled_in = source.owner.is_none() && !source.workflow.state().phase.is_empty();
    for change in changes {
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
    let mut missing = BTreeSet::new();
    for template in graph.reach(Section::Workflow).templates {
        for part in checked_parts(graph, template) {
            missing.extend(parameters_read_by(part));
        }
    }
    for input in entrypoint_inputs(graph, graph.spec()) {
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
fn known_names(graph: &TemplateGraph, source: &Source) -> BTreeSet<String> {
    let templates = graph.templates_json();
    let mut names = parameters_read_by(&templates);
    for stored in source.workflow.status.stored_templates.values() {
        names.extend(parameters_read_by(stored));
    }
    names.extend(graph.spec().names(DECLARED));
    for input in entrypoint_inputs(graph, &source.spec) {
        names.extend(input.text("/name"));
    }
    names.into_iter().map(str::to_owned).collect()
}

fn entrypoint_inputs<'a>(graph: &'a TemplateGraph, spec: &Value) -> &'a [Value] {
    let name = spec.text("/entrypoint").unwrap_or_default();
    match graph.template_named(name) {
        Some(entrypoint) => graph.body(entrypoint).items("/inputs/parameters"),
        None => &[],
    }
}

/// Lists the parts of a template in which Argo is sure to refuse an unknown variable.
///
/// It checks a template once, with the arguments of whichever call it meets first, so an input that
/// any call supplies is left out.
fn checked_parts(graph: &TemplateGraph, template: TemplateId) -> Vec<&Value> {
    let body = graph.body(template);
    let supplied_parameters = supplied_names(graph, template, "/arguments/parameters");
    let is_supplied = |input: &Value, supplied: &BTreeSet<&str>| {
        supplied.contains(input.text("/name").unwrap_or_default())
    };
    let steps = graph.steps(template).iter();
    let mut parts: Vec<&Value> = steps.map(|step| &graph.step(*step).body).collect();

    // Of a template with steps, Argo checks only those, with the inputs that they read written in.
    if !parts.is_empty() {
        let tags: BTreeSet<&str> = parts
            .iter()
            .copied()
            .flat_map(variables::all_tags)
            .collect();
        for input in body.items("/inputs/parameters") {
            let variable = format!(
                "inputs.parameters.{}",
                input.text("/name").unwrap_or_default()
            );
            if tags.contains(variable.as_str()) && !is_supplied(input, &supplied_parameters) {
                parts.extend(input.get("value").or(input.get("default")));
            }
        }
        return parts;
    }

    for (field, content) in body.as_object().into_iter().flatten() {
        if field != "inputs" {
            parts.push(content);
        }
    }
    for input in body.items("/inputs/parameters") {
        if is_supplied(input, &supplied_parameters) {
            // An argument replaces `value`, but leaves `default` there to be checked.
            parts.push(&input["default"]);
        } else {
            parts.push(input);
        }
    }
    let supplied_artifacts = supplied_names(graph, template, "/arguments/artifacts");
    let artifacts = body.items("/inputs/artifacts").iter();
    parts.extend(artifacts.filter(|input| !is_supplied(input, &supplied_artifacts)));
    parts
}

/// The names in one list of arguments, over all the calls of a template.
fn supplied_names<'a>(
    graph: &'a TemplateGraph,
    template: TemplateId,
    pointer: &str,
) -> BTreeSet<&'a str> {
    let calls = graph.callers(template).into_iter();
    calls
        .flat_map(|call| graph.call_site(call).names(pointer))
        .collect()
}

/// The names in `{{workflow.parameters.NAME}}`, anywhere in a value.
fn parameters_read_by(value: &Value) -> BTreeSet<&str> {
    variables::all_tags(value)
        .into_iter()
        .filter_map(|tag| tag.strip_prefix("workflow.parameters."))
        // `json` is Argo's own: all the parameters together. A name with a tag in it is computed.
        .filter(|name| *name != "json" && !name.contains("{{"))
        .collect()
}
