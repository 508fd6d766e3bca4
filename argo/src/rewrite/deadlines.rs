//! Making the run's lifetime the only thing that ends a pause, and making sure that it does.
//!
//! Limits are overwritten, not removed: the controller's defaults would put a removed one back.

use serde_json::{Value, json};

use super::select::Plan;
use super::{Settings, Warnings, calls, listing};
use crate::json::Json;

const PROBES: [&str; 2] = ["livenessProbe", "startupProbe"];
/// Argo refuses to make a pod whose time is all but up.
const MIN_POD_SECONDS: i64 = 10;
const ELAPSED: &str = " - int(float(workflow.duration)))}}s";

pub(super) fn lift(spec: &mut Value, plan: &Plan, settings: &Settings, warnings: &mut Warnings) {
    let (deadline, ttl) = (settings.deadline_seconds, settings.ttl_seconds);
    spec.set(&["activeDeadlineSeconds"], deadline);
    // A paused executor ignores signals, so after Argo's terminate only deleting its pod ends it.
    spec.set(&["podGC"], json!({"strategy": "OnWorkflowCompletion"}));
    spec.set(
        &["ttlStrategy"],
        json!({"secondsAfterCompletion": ttl, "secondsAfterFailure": ttl, "secondsAfterSuccess": ttl}),
    );

    for site in calls::sites(spec, None) {
        let below = calls::reach(spec, &site.pointer, None);
        let may_pause = !plan.in_every_pod.is_empty()
            || plan
                .stops
                .keys()
                .any(|template| below.templates.contains(template));
        // A copy of a copy must not keep the old run's lifetime.
        if !may_pause
            && !spec
                .at(&site.pointer)
                .text("/timeout")
                .is_some_and(|timeout| timeout.ends_with(ELAPSED))
        {
            continue;
        }
        extend_retry_budget(spec, &site.pointer, deadline);
        if !calls::main_containers(spec, &site.pointer).is_empty() {
            replace_timeout(spec, &site.pointer, deadline);
            relax_probes(spec, &site.pointer, warnings);
        }
    }
    forget_memoization(spec, warnings);
}

/// The controller writes `timeout` into the pod last, over every patch, and the kubelet enforces it even if Argo
/// and stepshell are both down. The expression makes a pod that starts late end with the run all the same.
fn replace_timeout(spec: &mut Value, template: &str, deadline: i64) {
    let remaining = format!("{{{{=max({MIN_POD_SECONDS}, {deadline}{ELAPSED}");
    if let Some(template) = spec.pointer_mut(template) {
        template.set(&["timeout"], remaining);
    }
}

fn extend_retry_budget(spec: &mut Value, template: &str, deadline: i64) {
    const BUDGET: &str = "/retryStrategy/backoff/maxDuration";
    let (own, defaults) = (spec.at(template), spec.at("/templateDefaults"));
    // A template's strategy is merged with the default one; the workflow's applies only where there is neither.
    let uses_workflow_strategy =
        own.get("retryStrategy").is_none() && defaults.get("retryStrategy").is_none();
    let inherited = spec
        .get("retryStrategy")
        .filter(|_| uses_workflow_strategy && spec.text(BUDGET).is_some())
        .cloned();
    if inherited.is_none() && own.text(BUDGET).is_none() && defaults.text(BUDGET).is_none() {
        return;
    }
    let Some(template) = spec.pointer_mut(template) else {
        return;
    };
    if let Some(strategy) = inherited {
        template.set(&["retryStrategy"], strategy);
    }
    template.set(
        &["retryStrategy", "backoff", "maxDuration"],
        format!("{deadline}s"),
    );
}

/// A paused command answers no probe. The probes stay, but can no longer fail often enough to kill it.
fn relax_probes(spec: &mut Value, template: &str, warnings: &mut Warnings) {
    for (pointer, _) in calls::main_containers(spec, template) {
        let defaults = spec
            .at("/templateDefaults")
            .at(&pointer[template.len()..])
            .clone();
        let Some(container) = spec.pointer_mut(&pointer) else {
            continue;
        };
        for probe in PROBES {
            if container
                .get(probe)
                .or(defaults.get(probe))
                .is_some_and(Value::is_object)
            {
                container.set(&[probe, "failureThreshold"], i32::MAX);
            }
        }
    }
    for holder in [calls::ROOT, "/templateDefaults", template] {
        let text = spec
            .at(holder)
            .text("/podSpecPatch")
            .filter(|text| PROBES.iter().any(|probe| text.contains(probe)));
        let Some(text) = text else { continue };
        let Some(mut patch) = parse_patch(text) else {
            warnings.add(
                "ProbeInPatch",
                "a podSpecPatch that cannot be read until it runs sets a probe, which may kill a paused step",
            );
            continue;
        };
        for container in patch.items_mut("/containers") {
            for probe in PROBES {
                if container.get(probe).is_some_and(Value::is_object) {
                    container.set(&[probe, "failureThreshold"], i32::MAX);
                }
            }
        }
        if let Some(holder) = spec.pointer_mut(holder) {
            holder.set(&["podSpecPatch"], patch.to_string());
        }
    }
}

/// None for a patch that is YAML only after Argo has filled in its `{{…}}`.
pub(super) fn parse_patch(text: &str) -> Option<Value> {
    let patch = serde_saphyr::from_str::<Value>(text)
        .ok()
        .filter(Value::is_object)?;
    let mut placeholders = 0;
    patch
        .clone()
        .edit_strings(&mut |text| placeholders += text.matches("{{").count());
    (placeholders == text.matches("{{").count()).then_some(patch)
}

/// A hit would skip a step, and a miss would cache a result that came from debugging, for real runs to use.
fn forget_memoization(spec: &mut Value, warnings: &mut Warnings) {
    let templates = calls::sites(spec, None)
        .into_iter()
        .map(|site| (site.pointer, site.name));
    let forgotten: Vec<String> = templates
        .chain([(
            "/templateDefaults".to_owned(),
            "templateDefaults".to_owned(),
        )])
        .filter_map(|(pointer, name)| spec.pointer_mut(&pointer)?.remove("memoize").map(|_| name))
        .collect();
    if !forgotten.is_empty() {
        warnings.add(
            "MemoizationOff",
            format!(
                "the cache is neither read nor written, so these run afresh: {}",
                listing(forgotten)
            ),
        );
    }
}
