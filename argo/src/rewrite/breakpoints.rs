//! Setting Argo's pause variables on the chosen containers, and on no others.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stepshell_crds::{Stage, When};

use super::select::Plan;
use super::{Stop, Warnings, calls};
use crate::json::{Json, overlay};
use crate::{labels, pause};

pub(super) fn arm(spec: &mut Value, plan: &Plan, warnings: &mut Warnings) -> Result<(), Stop> {
    for (pointer, _) in calls::main_containers(spec, "/templateDefaults") {
        set_variables(spec, &pointer, &BTreeSet::new());
    }
    for site in calls::sites(spec, None) {
        let stops = plan.stops.get(&site.pointer);
        for (pointer, name) in calls::main_containers(spec, &site.pointer) {
            set_variables(
                spec,
                &pointer,
                stops
                    .and_then(|stops| stops.get(&name))
                    .unwrap_or(&BTreeSet::new()),
            );
        }
        let Some(template) = spec.pointer_mut(&site.pointer).filter(|_| stops.is_some()) else {
            continue;
        };
        template.set(
            &["metadata", "annotations", labels::TEMPLATE],
            site.name.as_str(),
        );
        if template.at("/daemon") == true {
            warnings.add(
                "PausedDaemon",
                format!(
                    "{} is a daemon: later steps may start while it is paused",
                    site.name
                ),
            );
        }
    }
    if !plan.in_every_pod.is_empty() {
        patch_every_pod(spec, &plan.in_every_pod)?;
        warnings.add(
            "EveryPodPauses",
            "a template is chosen at run time, so the breakpoint is a podSpecPatch on container main of every pod; \
             the timeouts of templates chosen that way still apply",
        );
    }
    Ok(())
}

fn variables(stops: &BTreeSet<When>) -> Vec<Value> {
    let stage = |when: &When| match when {
        When::Before => Stage::Before,
        When::After | When::OnFailure => Stage::After,
    };
    let stages: BTreeSet<Stage> = stops.iter().map(stage).collect();
    let for_failure = (stops.contains(&When::OnFailure) && !stops.contains(&When::After))
        .then_some(pause::ON_FAILURE_VARIABLE);
    stages
        .into_iter()
        .map(pause::variable)
        .chain(for_failure)
        .map(|name| json!({"name": name, "value": "true"}))
        .collect()
}

fn set_variables(spec: &mut Value, container: &str, stops: &BTreeSet<When>) {
    let Some(container) = spec.pointer_mut(container) else {
        return;
    };
    let ours = [
        pause::variable(Stage::Before),
        pause::variable(Stage::After),
        pause::ON_FAILURE_VARIABLE,
    ];
    let is_pause = |entry: &Value| ours.iter().any(|name| entry.at("/name") == name);
    if let Some(Value::Array(env)) = container.get_mut("env") {
        env.retain(|entry| !is_pause(entry));
    }
    for variable in variables(stops) {
        container.push_to("env", variable);
    }
}

fn patch_every_pod(spec: &mut Value, stops: &BTreeSet<When>) -> Result<(), Stop> {
    let mut patch = match spec.text("/podSpecPatch") {
        None => json!({}),
        Some(text) => super::deadlines::parse_patch(text).ok_or_else(|| {
            Stop::Refused(
                "the breakpoint needs a podSpecPatch, and the workflow's own cannot be read until it runs; \
                 name templates that the workflow calls outright"
                    .to_owned(),
            )
        })?,
    };
    overlay(
        &mut patch,
        &json!({"containers": [{"name": "main", "env": variables(stops)}]}),
    );
    spec.set(&["podSpecPatch"], patch.to_string());
    Ok(())
}
