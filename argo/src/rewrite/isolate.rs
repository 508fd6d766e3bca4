//! Keeping the copy's artifacts away from the original's.
//!
//! Even deleting a paused copy uploads its outputs as they are, so every *fixed* key, which is the
//! same in each run, moves under the copy's own prefix. A *writer* is an output or an archive
//! location with a key. A *reader* is an input or an argument with one, and it moves too if it
//! reads what an earlier step of the copy writes.

mod artifacts;
mod flow;
mod keys;
mod order;
mod readers;
mod resolve;

use serde_json::Value;
use stepshell_crds::{Outputs, WarningReason};

pub(super) use self::artifacts::key_of;
use self::artifacts::{KeyedArtifact, STORES, Store};
use super::budget::Budget;
use super::messages::{Warnings, listing};
use super::refusal::Refusal;
use super::source::Source;
use crate::graph::{Section, TemplateGraph};
use crate::json::Json;

const PREFIX: &str = "stepshell/{{workflow.name}}/";

/// Takes the prefix off the keys of a debug copy, so that a copy of it starts from the first keys.
pub(super) fn undo(graph: &mut TemplateGraph) {
    let mut all = artifacts::writers(graph);
    all.extend(artifacts::readers(graph));
    for artifact in all {
        if artifact.key.contains(PREFIX) {
            artifact.set_key(graph, artifact.key.replacen(PREFIX, "", 1));
        }
    }
}

/// Writes the artifact repository into the templates, where its keys can be moved, if its pattern
/// gives every run the same keys.
pub(super) fn spell_out_fixed_repository(
    graph: &mut TemplateGraph,
    source: &Source,
    warnings: &mut Warnings,
) {
    let repository = &source.workflow.status.artifact_repository_ref["artifactRepository"];
    for store in &STORES {
        let Some(pattern) = store.pattern_in(repository) else {
            continue;
        };
        if keys::is_per_run(pattern) {
            continue;
        }
        if store.has_movable_keys {
            give_archive_locations(graph, repository, store);
        } else {
            warnings.add(
                WarningReason::OutputsNotIsolated,
                format!(
                    "the artifact repository puts every run's outputs at {pattern}, so the copy \
                     overwrites the original's"
                ),
            );
        }
    }
}

/// Makes the repository the `archiveLocation` of each leaf template that has none.
fn give_archive_locations(graph: &mut TemplateGraph, repository: &Value, store: &Store) {
    let has_location = |section: &Value| key_of(&section["archiveLocation"]).is_some();
    if has_location(graph.defaults()) {
        return;
    }
    for template in graph.live_templates() {
        if !graph.steps(template).is_empty() || has_location(graph.body(template)) {
            continue;
        }
        let location = graph.body_mut(template).entry_at(&["archiveLocation"]);
        location.set(&[store.name], store.location_in(repository));
        if let Some(archive_logs) = repository.get("archiveLogs")
            && location["archiveLogs"].is_null()
        {
            location.set(&["archiveLogs"], archive_logs.clone());
        }
    }
}

/// Switches artifact GC off, as it could delete the original's objects. Its finalizer would also
/// keep a deleted copy running, paused pods and all.
pub(super) fn switch_off_collection(graph: &mut TemplateGraph, warnings: &mut Warnings) {
    let collects = |holder: &Value| {
        let strategy = holder.text("/artifactGC/strategy");
        strategy.is_some_and(|strategy| strategy != "Never")
    };
    let switch_off = |holder: &mut Value| holder.set(&["artifactGC", "strategy"], "Never");

    let mut was_on = collects(graph.spec());
    // The workflow's is written out in any case, as the controller's defaults would fill it.
    switch_off(graph.spec_mut());
    let mut sections: Vec<Section> = Vec::new();
    sections.extend(graph.templates().into_iter().map(Section::Template));
    if !graph.defaults().is_null() {
        sections.push(Section::Defaults);
    }
    for section in sections {
        for output in graph.section_mut(section).items_mut("/outputs/artifacts") {
            if collects(output) {
                switch_off(output);
                was_on = true;
            }
        }
    }
    if was_on {
        warnings.add(
            WarningReason::ArtifactsKept,
            "artifact GC is off in the copy, so what it uploads stays in the store until someone \
             deletes it",
        );
    }
}

/// Moves the fixed keys under the copy's prefix, and warns of those that stay.
pub(super) fn move_fixed_keys(
    graph: &mut TemplateGraph,
    outputs: Option<Outputs>,
    budget: &Budget,
    warnings: &mut Warnings,
) -> Result<(), Refusal> {
    let mut moving = Vec::new();
    let mut staying = Vec::new();
    for writer in artifacts::writers(graph) {
        if keys::is_per_run(&writer.key) {
            continue;
        }
        if writer.store.has_movable_keys && outputs != Some(Outputs::Original) {
            moving.push(writer);
        } else {
            staying.push(writer);
        }
    }
    let readers = readers::of(graph, &moving, budget)?;
    for artifact in moving.iter().chain(&readers.certain) {
        artifact.set_key(graph, prefixed(&artifact.key));
    }

    if !moving.is_empty() {
        warnings.add(
            WarningReason::OutputsMoved,
            describe_move(&moving, &readers.certain),
        );
    }
    if !readers.possible.is_empty() {
        warnings.add(
            WarningReason::InputNotMoved,
            format!(
                "these keys are known only at run time, and may read the original's output in \
                 place of the copy's: {}",
                list_keys(&readers.possible)
            ),
        );
    }
    if has_computed_reference(graph) {
        warnings.add(
            WarningReason::OutputsNotIsolated,
            "a templateRef is computed at run time, so its template runs as it is: its fixed \
             output keys, artifact GC and memoization act on the original's",
        );
    }
    if !staying.is_empty() {
        warnings.add(
            WarningReason::OutputsNotIsolated,
            format!(
                "the copy overwrites these, even if it is stopped while paused: {}",
                list_keys(&staying)
            ),
        );
    }
    Ok(())
}

/// Puts a key under the copy's prefix. An absolute path stays one.
fn prefixed(key: &str) -> String {
    match key.strip_prefix('/') {
        Some(relative) => format!("/{PREFIX}{relative}"),
        None => format!("{PREFIX}{key}"),
    }
}

/// Whether the run can come to a `templateRef`. After the import, only computed ones are left.
fn has_computed_reference(graph: &TemplateGraph) -> bool {
    graph.live_calls().into_iter().any(|call| {
        graph.call(call).can_reference() && graph.call_site(call)["templateRef"].is_object()
    })
}

fn describe_move(writers: &[KeyedArtifact], readers: &[KeyedArtifact]) -> String {
    let mut message = format!(
        "these outputs go under {PREFIX} to spare the original's: {}",
        list_keys(writers)
    );
    if !readers.is_empty() {
        message += ". Later steps read these there too: ";
        message += &list_keys(readers);
    }
    message
}

fn list_keys(artifacts: &[KeyedArtifact]) -> String {
    listing(artifacts.iter().map(|artifact| &artifact.key))
}
