//! Setting Argo's pause variables on the chosen containers, and on no others.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stepshell_agent_protocol::variables::{ARGO_PAUSE_AFTER, ARGO_PAUSE_BEFORE, PAUSE_ON_FAILURE};
use stepshell_crds::{WarningReason, When};

use super::messages::Warnings;
use super::plan::{ContainerStops, PausePlan};
use super::pod_patch;
use super::refusal::Refusal;
use crate::graph::{TemplateGraph, main_containers};
use crate::json::{Json, overlay};
use crate::labels;

/// The annotations that ask Karpenter and the cluster autoscaler to leave a pod's node alone.
const AGAINST_EVICTION: [(&str, &str); 2] = [
    ("karpenter.sh/do-not-disrupt", "true"),
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
];

/// Sets the plan's breakpoints as plain pauses, in place of any that the source had.
pub(super) fn arm(
    graph: &mut TemplateGraph,
    plan: &PausePlan,
    warnings: &mut Warnings,
) -> Result<(), Refusal> {
    if let Some(defaults) = graph.spec_mut().get_mut("templateDefaults") {
        remove_pauses(defaults);
    }
    for template in graph.templates() {
        remove_pauses(graph.body_mut(template));
        let Some(stops) = plan.templates.get(&template) else {
            continue;
        };
        let name = graph.original_name(template).to_owned();
        let body = graph.body_mut(template);
        add_pauses(body, stops);
        body.set(
            &["metadata", "annotations", labels::TEMPLATE],
            name.as_str(),
        );
        forbid_eviction(body.entry_at(&["metadata"]));
        if body["daemon"] == true {
            warnings.add(
                WarningReason::PausedDaemon,
                format!("{name} is a daemon: later steps may start while it is paused"),
            );
        }
    }
    if plan.patches_every_pod() {
        patch_every_pod(graph.spec_mut(), &plan.in_every_pod)?;
        forbid_eviction(graph.spec_mut().entry_at(&["podMetadata"]));
        warnings.add(
            WarningReason::EveryPodPauses,
            "a template is chosen at run time, so the breakpoint is a podSpecPatch on container \
             main of every pod; the timeouts of templates chosen that way still apply",
        );
    }
    Ok(())
}

fn forbid_eviction(pod_metadata: &mut Value) {
    for (key, value) in AGAINST_EVICTION {
        pod_metadata.set(&["annotations", key], value);
    }
}

fn remove_pauses(template: &mut Value) {
    let pause_names = [ARGO_PAUSE_BEFORE, ARGO_PAUSE_AFTER, PAUSE_ON_FAILURE];
    let is_pause = |variable: &Value| pause_names.iter().any(|name| variable["name"] == *name);
    for main in main_containers(template) {
        if let Some(container) = main.slot.of_mut(template)
            && let Some(Value::Array(env)) = container.get_mut("env")
        {
            env.retain(|variable| !is_pause(variable));
        }
    }
}

fn add_pauses(template: &mut Value, stops: &ContainerStops) {
    for main in main_containers(template) {
        if let Some(whens) = stops.get(&main.name)
            && let Some(container) = main.slot.of_mut(template)
        {
            for variable in pause_variables(whens) {
                container.push_to("env", variable);
            }
        }
    }
}

/// The entries of `env` that make a container stop at these times.
fn pause_variables(whens: &BTreeSet<When>) -> Vec<Value> {
    let mut names = Vec::new();
    if whens.contains(&When::Before) {
        names.push(ARGO_PAUSE_BEFORE);
    }
    if whens.contains(&When::After) {
        names.push(ARGO_PAUSE_AFTER);
    } else if whens.contains(&When::OnFailure) {
        // Argo has no such pause. It is an After pause, marked for release if the command passes.
        names.push(ARGO_PAUSE_AFTER);
        names.push(PAUSE_ON_FAILURE);
    }
    names
        .into_iter()
        .map(|name| json!({"name": name, "value": "true"}))
        .collect()
}

fn patch_every_pod(spec: &mut Value, whens: &BTreeSet<When>) -> Result<(), Refusal> {
    let own_patch = spec.text("/podSpecPatch").unwrap_or("{}");
    let Some(mut patch) = pod_patch::parse(own_patch) else {
        return Err(Refusal(
            "the breakpoint needs a podSpecPatch, and the workflow's own cannot be read until it \
             runs; name templates that the workflow calls outright"
                .to_owned(),
        ));
    };
    let pauses = json!({"containers": [{"name": "main", "env": pause_variables(whens)}]});
    overlay(&mut patch, &pauses);
    spec.set(&["podSpecPatch"], patch.to_string());
    Ok(())
}
