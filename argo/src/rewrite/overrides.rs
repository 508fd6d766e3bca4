//! Applying a fix to one step.

use serde_json::{Value, json};
use stepshell_crds::Overrides;

use super::calls::{self, Call};
use super::only_node::OnlyNode;
use super::select::Plan;
use super::{Stop, Warnings, listing};
use crate::json::{Json, overlay};

/// Returns the pointer of the container that it changed.
pub(super) fn apply(
    spec: &mut Value,
    fix: &Overrides,
    plan: &Plan,
    has_only_node: bool,
    warnings: &mut Warnings,
) -> Result<String, Stop> {
    let template = target(spec, plan, has_only_node)?;
    let containers = calls::main_containers(spec, &template);
    let wanted = fix
        .container
        .as_deref()
        .or(containers
            .first()
            .filter(|_| containers.len() == 1)
            .map(|(_, name)| name.as_str()))
        .unwrap_or("main");
    let Some((pointer, _)) = containers.iter().find(|(_, name)| name == wanted) else {
        return Err(Stop::Refused(format!(
            "the step has no container {wanted}; set overrides.container to one of: {}",
            listing(containers.iter().map(|(_, name)| name))
        )));
    };
    if let Some(container) = spec.pointer_mut(pointer) {
        for (field, value) in [
            ("image", json!(fix.image)),
            ("resources", json!(fix.resources)),
        ]
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        {
            overlay(container, &json!({field: value}));
        }
        for variable in &fix.env {
            *container.entry_named(&["env"], &variable.name) = json!(variable);
        }
    }
    set_inputs(spec, &template, fix)?;

    let patches = [calls::ROOT, "/templateDefaults", &template]
        .map(|holder| spec.at(holder).text("/podSpecPatch").unwrap_or_default())
        .concat();
    let changed = fix
        .env
        .iter()
        .map(|variable| variable.name.as_str())
        .chain(fix.image.as_ref().map(|_| "image"))
        .chain(fix.resources.as_ref().map(|_| "resources"));
    let contested: Vec<&str> = changed.filter(|word| patches.contains(word)).collect();
    if !contested.is_empty() {
        warnings.add(
            "PatchWins",
            format!(
                "a podSpecPatch is applied after the overrides, and mentions: {}",
                listing(contested)
            ),
        );
    }
    Ok(pointer.clone())
}

fn target(spec: &Value, plan: &Plan, has_only_node: bool) -> Result<String, Stop> {
    let node = has_only_node
        .then(|| {
            Call {
                pointer: OnlyNode::step(spec),
                field: "template",
            }
            .callee(spec)
        })
        .flatten();
    match (
        node.filter(|node| !calls::main_containers(spec, node).is_empty()),
        &Vec::from_iter(plan.stops.keys())[..],
    ) {
        (Some(node), _) => Ok(node),
        (None, [only]) if plan.in_every_pod.is_empty() => Ok((*only).clone()),
        (None, stops) => {
            let names = calls::sites(spec, None)
                .into_iter()
                .filter(|site| stops.contains(&&site.pointer))
                .map(|site| site.name);
            Err(Stop::Refused(format!(
                "overrides change one step, so they need onlyNode or breakpoints on exactly one template; these stop: {}",
                listing(names)
            )))
        }
    }
}

/// An argument beats the template's own value, so every call gets one.
fn set_inputs(spec: &mut Value, template: &str, fix: &Overrides) -> Result<(), Stop> {
    let known = spec.at(template).names("/inputs/parameters");
    if let Some(unknown) = fix
        .inputs
        .iter()
        .find(|input| !known.contains(&input.name.as_str()))
    {
        return Err(Stop::Refused(format!(
            "the step has no input parameter {}; it has: {}",
            unknown.name,
            listing(known)
        )));
    }
    let calls =
        Vec::from_iter(calls::live_calls(spec).into_iter().filter(|call| {
            call.field != "onExit" && call.callee(spec).as_deref() == Some(template)
        }));
    for (call, input) in calls
        .iter()
        .flat_map(|call| fix.inputs.iter().map(move |input| (call, input)))
    {
        if let Some(caller) = spec.pointer_mut(&call.pointer) {
            *caller.entry_named(&["arguments", "parameters"], &input.name) = json!(input);
        }
    }
    Ok(())
}
