//! The workflow's parameters: new values, and values that are missing.

use std::collections::BTreeSet;

use serde_json::Value;
use stepshell_crds::Parameter;

use super::source::Source;
use super::{Stop, Warnings, calls, listing};
use crate::json::{Json, scalar_text};
use crate::variables;

const ARGUMENTS: &str = "/arguments/parameters";
/// Fields that the controller saves with its variables filled in, and that hold text a parameter could have supplied.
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

pub(super) fn apply(
    spec: &mut Value,
    source: &Source,
    changes: &[Parameter],
    warnings: &mut Warnings,
) -> Result<(), Stop> {
    let known: BTreeSet<String> = spec
        .names(ARGUMENTS)
        .into_iter()
        .chain(wanted(spec).into_iter().map(|(name, _)| name))
        .map(str::to_owned)
        .collect();
    for Parameter { name, value } in changes {
        if !known.contains(name) {
            return Err(Stop::Refused(format!(
                "the workflow has no parameter {name}; it has: {}",
                listing(known)
            )));
        }
        let parameter = spec.entry_named(&["arguments", "parameters"], name);
        let allowed: Vec<String> = parameter
            .items("/enum")
            .iter()
            .filter_map(scalar_text)
            .collect();
        if !allowed.is_empty() && !allowed.contains(value) {
            return Err(Stop::Refused(format!(
                "parameter {name} cannot be {value:?}; it takes: {}",
                listing(allowed)
            )));
        }
        let old = scalar_text(parameter.at("/value")).filter(|old| !old.is_empty() && old != value);
        parameter.remove("valueFrom");
        parameter.set(&["value"], value.as_str());

        let has_run_as_is = source.owner.is_none() && !source.workflow.state().phase.is_empty();
        let holds_old = |field: &&str| {
            old.as_ref().is_some_and(|old| {
                spec.get(field)
                    .is_some_and(|content| content.to_string().contains(old))
            })
        };
        let frozen: Vec<&str> = FILLED_IN.into_iter().filter(holds_old).collect();
        if has_run_as_is && !frozen.is_empty() {
            let fields = listing(frozen);
            warnings.add("ParameterFrozen", format!("the old value of {name} appears in {fields}, where Argo has written it in for good, so it stays there"));
        }
    }
    Ok(())
}

/// Argo would accept the copy, and fail it a moment later.
pub(super) fn require_values(spec: &Value) -> Result<(), Stop> {
    let is_set = |parameter: &Value| {
        ["/value", "/valueFrom"]
            .iter()
            .any(|field| !parameter.at(field).is_null())
    };
    let unset = spec
        .items(ARGUMENTS)
        .iter()
        .filter(|parameter| !is_set(parameter))
        .filter_map(|parameter| parameter.text("/name"));
    let declared = spec.names(ARGUMENTS);
    let undeclared = wanted(spec)
        .into_iter()
        .filter(|(name, is_required)| *is_required && !declared.contains(name))
        .map(|(name, _)| name);
    let missing: Vec<&str> = unset.chain(undeclared).collect();
    if missing.is_empty() {
        Ok(())
    } else {
        Err(Stop::Refused(format!(
            "these parameters have no value, so give them one: {}",
            listing(missing)
        )))
    }
}

/// What the entrypoint takes and what templates read, declared or not, each with whether it must be given.
fn wanted(spec: &Value) -> Vec<(&str, bool)> {
    let entry = calls::template_named(spec, spec.text("/entrypoint").unwrap_or_default());
    let inputs = entry
        .iter()
        .flat_map(|entry| spec.at(entry).items("/inputs/parameters"));
    let inputs = inputs.filter_map(|input| {
        Some((
            input.text("/name")?,
            ["/value", "/valueFrom", "/default"]
                .iter()
                .all(|field| input.at(field).is_null()),
        ))
    });
    let tags = calls::reach(spec, calls::ROOT, None)
        .templates
        .into_iter()
        .filter(|template| template != calls::ROOT)
        .flat_map(|template| variables::all_tags(spec.at(&template)));
    let read = tags
        .filter_map(|tag| tag.strip_prefix("workflow.parameters."))
        .filter(|name| *name != "json");
    inputs.chain(read.map(|name| (name, true))).collect()
}
