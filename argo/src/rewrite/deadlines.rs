//! Making the run's lifetime the only thing that ends a pause, and making sure that it does.
//!
//! Limits are overwritten, not removed: the controller's defaults would put a removed one back.

use serde_json::{Value, json};
use stepshell_crds::WarningReason;

use super::messages::Warnings;
use super::plan::PausePlan;
use super::pod_patch;
use super::settings::Settings;
use crate::graph::{Section, TemplateGraph, TemplateId, main_containers};
use crate::json::Json;

/// The probes that kill a container when they fail.
const PROBES: [&str; 2] = ["livenessProbe", "startupProbe"];
/// Argo refuses to make a pod whose time is all but up.
const MIN_POD_SECONDS: i64 = 10;
/// How the timeouts that we write end. A copy of a copy knows them by it.
const TIMEOUT_ENDING: &str = " - int(float(workflow.duration)))}}s";

/// Makes Argo end the copy with the run's lifetime, and clear it away afterwards.
pub(super) fn limit_workflow(spec: &mut Value, settings: &Settings) {
    spec.set(&["activeDeadlineSeconds"], settings.deadline_seconds);
    // A paused executor ignores signals, so after Argo's terminate only deleting its pod ends it.
    spec.set(&["podGC"], json!({"strategy": "OnWorkflowCompletion"}));
    let ttl_strategy = json!({
        "secondsAfterCompletion": settings.ttl_seconds,
        "secondsAfterFailure": settings.ttl_seconds,
        "secondsAfterSuccess": settings.ttl_seconds,
    });
    spec.set(&["ttlStrategy"], ttl_strategy);
}

/// Lifts the timeouts, retry budgets and probes of each template that may pause or wait on a pause.
pub(super) fn lift_from_templates(
    graph: &mut TemplateGraph,
    plan: &PausePlan,
    settings: &Settings,
    warnings: &mut Warnings,
) {
    let leading_to_a_pause = graph.leading_to(plan.templates.keys().copied());
    for template in graph.templates() {
        let may_pause = plan.patches_every_pod() || leading_to_a_pause.contains(&template);
        // A copy of a copy must not keep the old run's lifetime.
        let timeout = graph.body(template).text("/timeout").unwrap_or_default();
        if !may_pause && !timeout.ends_with(TIMEOUT_ENDING) {
            continue;
        }
        extend_retry_budget(graph, template, settings.deadline_seconds);
        if !main_containers(graph.body(template)).is_empty() {
            replace_timeout(graph.body_mut(template), settings.deadline_seconds);
            relax_container_probes(graph, template);
            for section in pod_patch::sections_over(template) {
                relax_patched_probes(graph, section, warnings);
            }
        }
    }
}

/// Sets a template's `timeout` to what is left of the run when its pod starts.
///
/// The controller writes `timeout` into the pod last, over every patch, and the kubelet enforces it
/// even if Argo and stepshell are both down. The expression makes a pod that starts late end with
/// the run all the same. For a run of an hour it is
/// `{{=max(10, 3600 - int(float(workflow.duration)))}}s`.
fn replace_timeout(template: &mut Value, deadline_seconds: i64) {
    let remaining = format!("{{{{=max({MIN_POD_SECONDS}, {deadline_seconds}{TIMEOUT_ENDING}");
    template.set(&["timeout"], remaining);
}

/// Lets a template's retries go on for the whole run, if they have a time limit.
fn extend_retry_budget(graph: &mut TemplateGraph, template: TemplateId, deadline_seconds: i64) {
    let has_budget = |section: &Value| section.text("/retryStrategy/backoff/maxDuration").is_some();
    let own = graph.body(template);
    let defaults = graph.defaults();
    // A template's strategy is merged with the default one. The workflow's applies only where there
    // is neither.
    if own.get("retryStrategy").is_some() || defaults.get("retryStrategy").is_some() {
        if !has_budget(own) && !has_budget(defaults) {
            return;
        }
    } else if has_budget(graph.spec()) {
        let inherited = graph.spec()["retryStrategy"].clone();
        graph.body_mut(template).set(&["retryStrategy"], inherited);
    } else {
        return;
    }
    graph.body_mut(template).set(
        &["retryStrategy", "backoff", "maxDuration"],
        format!("{deadline_seconds}s"),
    );
}

/// Relaxes the probes of a template's main containers, their own or inherited.
fn relax_container_probes(graph: &mut TemplateGraph, template: TemplateId) {
    for main in main_containers(graph.body(template)) {
        for probe in PROBES {
            let own = main.slot.of(graph.body(template)).get(probe);
            let inherited = main.slot.of(graph.defaults()).get(probe);
            if own.or(inherited).is_some_and(Value::is_object)
                && let Some(container) = main.slot.of_mut(graph.body_mut(template))
            {
                relax(container, probe);
            }
        }
    }
}

/// Relaxes the probes that a section's `podSpecPatch` sets.
fn relax_patched_probes(graph: &mut TemplateGraph, section: Section, warnings: &mut Warnings) {
    let Some(text) = graph.section(section).text("/podSpecPatch") else {
        return;
    };
    if !PROBES.iter().any(|probe| text.contains(probe)) {
        return;
    }
    let Some(mut patch) = pod_patch::parse(text) else {
        warnings.add(
            WarningReason::ProbeInPatch,
            "a podSpecPatch that cannot be read until it runs sets a probe, which may kill a \
             paused step",
        );
        return;
    };
    for container in patch.items_mut("/containers") {
        for probe in PROBES {
            if container.get(probe).is_some_and(Value::is_object) {
                relax(container, probe);
            }
        }
    }
    graph
        .section_mut(section)
        .set(&["podSpecPatch"], patch.to_string());
}

/// Keeps a probe from failing often enough to kill its container. A paused command answers none.
fn relax(container: &mut Value, probe: &str) {
    container.set(&[probe, "failureThreshold"], i32::MAX);
}
