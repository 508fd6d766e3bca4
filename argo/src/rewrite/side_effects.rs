//! What a copy does besides running its steps: exit handlers, hooks and locks.

use serde_json::Value;

use super::calls::{self, ROOT, Target};
use super::{Warnings, listing};
use crate::json::Json;

pub(super) fn remove_handlers(spec: &mut Value) {
    let steps = calls::sites(spec, None)
        .into_iter()
        .flat_map(|site| calls::steps_of(spec, &site.pointer));
    for holder in Vec::from_iter(steps.chain([ROOT.to_owned()])) {
        for field in ["onExit", "hooks"] {
            spec.pointer_mut(&holder).map(|holder| holder.remove(field));
        }
    }
}

pub(super) fn warn(spec: &Value, warnings: &mut Warnings) {
    let handlers = calls::live_calls(spec)
        .into_iter()
        .filter(calls::Call::is_handler);
    let handlers: Vec<String> = handlers
        .map(|call| {
            if let Some(Target::Local(name)) = call.target(spec) {
                name
            } else {
                "a computed template".to_owned()
            }
        })
        .collect();
    if !handlers.is_empty() {
        warnings.add(
            "ExitHandlersRun",
            format!(
                "these exit handlers and hooks will run, unless exitHandlers is Skip: {}",
                listing(handlers)
            ),
        );
    }
    let holders = calls::live_sites(spec)
        .into_iter()
        .map(|site| site.pointer)
        .chain([ROOT, "/templateDefaults"].map(str::to_owned));
    let locks: Vec<String> = holders
        .flat_map(|holder| locks(spec.at(&holder).at("/synchronization")))
        .collect();
    if !locks.is_empty() {
        warnings.add(
            "LocksHeld",
            format!(
                "the copy takes these locks, and real runs wait for them while it is paused: {}",
                listing(locks)
            ),
        );
    }
    if spec.at("/podDisruptionBudget").is_object() {
        warnings.add(
            "DisruptionBudget",
            "the workflow has a podDisruptionBudget, so a paused step can hold up a node's drain",
        );
    }
}

/// Argo has a singular and a plural spelling of each kind.
fn locks(synchronization: &Value) -> Vec<String> {
    let named = |kind: &'static str, plural: &str| {
        let all = synchronization
            .items(plural)
            .iter()
            .chain(synchronization.get(kind));
        all.map(move |lock| {
            format!(
                "{kind} {}",
                ["/name", "/configMapKeyRef/key", "/database/key"]
                    .iter()
                    .find_map(|field| lock.text(field))
                    .unwrap_or_default()
            )
        })
    };
    named("mutex", "/mutexes")
        .chain(named("semaphore", "/semaphores"))
        .collect()
}
