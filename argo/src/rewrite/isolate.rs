//! Keeping the copy's artifacts away from the original's.
//!
//! Even deleting a paused copy uploads its outputs as they are, so every fixed key moves under the copy's own prefix.

mod keys;
mod order;

use serde_json::Value;
use stepshell_crds::Outputs;

use self::keys::Overlap;
use super::calls::{self, ROOT};
use super::source::Source;
use super::{Warnings, listing};
use crate::json::Json;

const PREFIX: &str = "stepshell/{{workflow.name}}/";

/// Each kind of store, its field for the key, its field for a repository's pattern, and whether a key can move.
/// A URL cannot: it may be signed, or name an API.
const STORES: [(&str, &str, &str, bool); 8] = [
    ("s3", "key", "keyFormat", true),
    ("gcs", "key", "keyFormat", true),
    ("oss", "key", "keyFormat", true),
    ("azure", "blob", "blobNameFormat", true),
    ("hdfs", "path", "pathFormat", true),
    ("plugin", "key", "keyFormat", true),
    ("artifactory", "url", "keyFormat", false),
    ("http", "url", "", false),
];

/// An artifact or archive location that names a key.
struct Place {
    /// The template that it is written in, or [`ROOT`].
    template: String,
    /// The step whose argument it is.
    step: Option<String>,
    pointer: String,
    store: &'static str,
    key_field: &'static str,
    key: String,
    can_move: bool,
}

pub(super) fn key_of(artifact: &Value) -> Option<&str> {
    STORES
        .iter()
        .find_map(|(store, field, ..)| artifact.text(&format!("/{store}/{field}")))
}

pub(super) fn outputs(
    spec: &mut Value,
    source: &Source,
    choice: Option<Outputs>,
    warnings: &mut Warnings,
) {
    // A copy of a copy starts from the first keys.
    for place in writers(spec)
        .into_iter()
        .chain(readers(spec))
        .filter(|place| place.key.contains(PREFIX))
    {
        place.set_key(spec, place.key.replacen(PREFIX, "", 1));
    }
    spell_out_fixed_repository(spec, source, warnings);
    let fixed = writers(spec)
        .into_iter()
        .filter(|writer| !keys::is_per_run(&writer.key));
    let (moving, staying): (Vec<Place>, Vec<Place>) =
        fixed.partition(|writer| writer.can_move && choice != Some(Outputs::Original));
    let (mut following, mut unsure) = (Vec::new(), Vec::new());
    for reader in readers(spec) {
        let earlier = moving.iter().filter(|writer| {
            writer.shares_bucket(&reader, spec) && order::may_precede(spec, writer, &reader)
        });
        match keys::overlap(spec, &reader, &Vec::from_iter(earlier)) {
            Overlap::Certain => following.push(reader),
            Overlap::Possible => unsure.push(reader.key),
            Overlap::None => {}
        }
    }
    for place in moving.iter().chain(&following) {
        // An absolute path stays one.
        place.set_key(
            spec,
            place.key.strip_prefix('/').map_or_else(
                || format!("{PREFIX}{}", place.key),
                |rest| format!("/{PREFIX}{rest}"),
            ),
        );
    }
    switch_off_collection(spec, warnings);

    let keys = |places: &[Place]| listing(places.iter().map(|place| &place.key));
    if !moving.is_empty() {
        let readers = if following.is_empty() {
            String::new()
        } else {
            format!(". Later steps read these there too: {}", keys(&following))
        };
        warnings.add(
            "OutputsMoved",
            format!(
                "these outputs go under {PREFIX} to spare the original's: {}{readers}",
                keys(&moving)
            ),
        );
    }
    if !unsure.is_empty() {
        warnings.add(
            "InputNotMoved",
            format!(
                "these keys are known only at run time, and may read the original's output in place of the copy's: {}",
                listing(unsure)
            ),
        );
    }
    if calls::live_calls(spec).iter().any(|call| {
        call.field == "template" && spec.at(&call.pointer).at("/templateRef").is_object()
    }) {
        warnings.add(
            "OutputsNotIsolated",
            "a templateRef is computed at run time, so its template runs as it is: its fixed output keys, artifact GC and memoization act on the original's",
        );
    }
    if !staying.is_empty() {
        warnings.add(
            "OutputsNotIsolated",
            format!(
                "the copy overwrites these, even if it is stopped while paused: {}",
                keys(&staying)
            ),
        );
    }
}

impl Place {
    fn at(spec: &Value, template: &str, step: Option<&str>, pointer: String) -> Option<Self> {
        STORES.iter().find_map(|&(store, key_field, _, can_move)| {
            let key = spec
                .at(&pointer)
                .text(&format!("/{store}/{key_field}"))?
                .to_owned();
            Some(Self {
                template: template.to_owned(),
                step: step.map(str::to_owned),
                pointer: pointer.clone(),
                store,
                key_field,
                key,
                can_move,
            })
        })
    }

    fn set_key(&self, spec: &mut Value, key: String) {
        if let Some(artifact) = spec.pointer_mut(&self.pointer) {
            artifact.set(&[self.store, self.key_field], key);
        }
    }

    /// One that names no bucket means the repository's, which could be any.
    fn shares_bucket(&self, other: &Self, spec: &Value) -> bool {
        let bucket = |place: &Self| {
            ["/bucket", "/container"].iter().find_map(|field| {
                spec.at(&place.pointer)
                    .at(&format!("/{}", place.store))
                    .text(field)
            })
        };
        self.store == other.store
            && bucket(self)
                .zip(bucket(other))
                .is_none_or(|(ours, theirs)| {
                    ours == theirs || ours.contains("{{") || theirs.contains("{{")
                })
    }
}

fn each(spec: &Value, list: String) -> impl Iterator<Item = String> + use<> {
    (0..spec.items(&list).len()).map(move |index| format!("{list}/{index}"))
}

fn templates(spec: &Value) -> Vec<String> {
    calls::live_sites(spec)
        .into_iter()
        .map(|site| site.pointer)
        .chain(["/templateDefaults".to_owned()])
        .collect()
}

fn writers(spec: &Value) -> Vec<Place> {
    let of = |template: String| {
        let pointers = each(spec, format!("{template}/outputs/artifacts"))
            .chain([format!("{template}/archiveLocation")]);
        pointers.filter_map(move |pointer| Place::at(spec, &template, None, pointer))
    };
    templates(spec).into_iter().flat_map(of).collect()
}

fn readers(spec: &Value) -> Vec<Place> {
    let mut readers = Vec::new();
    for template in templates(spec).into_iter().chain([ROOT.to_owned()]) {
        let inputs = each(spec, format!("{template}/inputs/artifacts"))
            .chain([format!("{template}/data/source/artifactPaths")]);
        readers.extend(inputs.filter_map(|pointer| Place::at(spec, &template, None, pointer)));
        for call in calls::calls_of(spec, &template)
            .into_iter()
            .filter(|call| call.field != "onExit")
        {
            let arguments = each(spec, format!("{}/arguments/artifacts", call.pointer));
            readers
                .extend(arguments.filter_map(|pointer| {
                    Place::at(spec, &template, Some(&call.pointer), pointer)
                }));
        }
    }
    readers
}

/// A repository whose pattern gives every run the same keys is written into the templates, where it can be moved.
fn spell_out_fixed_repository(spec: &mut Value, source: &Source, warnings: &mut Warnings) {
    let repository = source
        .workflow
        .status
        .artifact_repository_ref
        .at("/artifactRepository");
    for (store, key_field, pattern_field, can_move) in STORES {
        let Some(pattern) = repository
            .text(&format!("/{store}/{pattern_field}"))
            .filter(|pattern| !keys::is_per_run(pattern))
        else {
            continue;
        };
        if !can_move {
            warnings.add("OutputsNotIsolated", format!("the artifact repository puts every run's outputs at {pattern}, so the copy overwrites the original's"));
            continue;
        }
        let mut location = repository[store].clone();
        location.remove(pattern_field);
        location.set(&[key_field], pattern);
        for site in calls::live_sites(spec) {
            let has_own = [&site.pointer, "/templateDefaults"]
                .iter()
                .any(|holder| key_of(spec.at(holder).at("/archiveLocation")).is_some());
            let is_leaf = calls::steps_of(spec, &site.pointer).is_empty();
            if let Some(template) = spec
                .pointer_mut(&site.pointer)
                .filter(|_| is_leaf && !has_own)
            {
                template.set(&["archiveLocation", store], location.clone());
                if let Some(logs) = repository
                    .get("archiveLogs")
                    .filter(|_| template.at("/archiveLocation/archiveLogs").is_null())
                {
                    template.set(&["archiveLocation", "archiveLogs"], logs.clone());
                }
            }
        }
    }
}

/// Artifact GC could delete the original's objects. Its finalizer would also keep a deleted copy running, paused pods and all.
fn switch_off_collection(spec: &mut Value, warnings: &mut Warnings) {
    let all = calls::sites(spec, None)
        .into_iter()
        .map(|site| site.pointer)
        .chain(["/templateDefaults".to_owned()]);
    let outputs = Vec::from_iter(
        all.flat_map(|template| each(spec, format!("{template}/outputs/artifacts"))),
    );
    let collects = |holder: &String| {
        spec.at(holder)
            .text("/artifactGC/strategy")
            .is_some_and(|strategy| strategy != "Never")
    };
    let collected = Vec::from_iter(
        outputs
            .into_iter()
            .chain([ROOT.to_owned()])
            .filter(collects),
    );
    if !collected.is_empty() {
        warnings.add(
            "ArtifactsKept",
            "artifact GC is off in the copy, so what it uploads stays in the store until someone deletes it",
        );
    }
    // The workflow's is written out in any case, as the controller's defaults would fill it.
    for holder in collected.iter().map(String::as_str).chain([ROOT]) {
        if let Some(holder) = spec.pointer_mut(holder) {
            holder.set(&["artifactGC", "strategy"], "Never");
        }
    }
}
