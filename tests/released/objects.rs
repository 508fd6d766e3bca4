//! Objects that a release stored still open whole. `e2e/tests/released.test.ts` gives the same
//! objects to a real API server.

use std::collections::BTreeSet;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use stepshell_crds::{DebugRun, ShellSession, StepRelease};

use crate::fixtures::{Release, assert_caught, items, members};

#[test]
fn stored_objects_open_whole() {
    for release in Release::all() {
        for stored in release.documents("objects.yaml") {
            release.assert_unbroken(&losses(&stored));
        }
    }
}

#[test]
fn the_stored_objects_cover_every_released_field() {
    for release in Release::all() {
        let mut stored = BTreeSet::new();
        for object in release.documents("objects.yaml") {
            add_stored_fields(object["kind"].as_str().unwrap(), &object, &mut stored);
        }
        let mut defined = BTreeSet::new();
        for definition in release.documents("crds.yaml") {
            let kind = definition["spec"]["names"]["kind"].as_str().unwrap();
            let schema = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
            add_defined_fields(kind, schema, &mut defined);
        }
        let missing = Vec::from_iter(defined.difference(&stored));
        assert!(missing.is_empty(), "no stored object has {missing:#?}");
    }
}

/// What is lost or changed when our types read a stored object and write it again.
fn losses(stored: &Value) -> Vec<String> {
    let kind = stored["kind"].as_str().unwrap();
    let place = format!("{kind} {}", stored["metadata"]["name"]);
    let reopened = match kind {
        "DebugRun" => reopen::<DebugRun>(stored),
        "ShellSession" => reopen::<ShellSession>(stored),
        "StepRelease" => reopen::<StepRelease>(stored),
        _ => panic!("{place} is of no kind that this test knows"),
    };
    match reopened {
        // A field that appears counts too: the API server would take it for a change of the spec.
        Ok(reopened) if reopened == *stored => Vec::new(),
        Ok(reopened) => vec![format!("{place} came back changed:\n{stored}\n{reopened}")],
        Err(error) => vec![format!("{place} does not open: {error}")],
    }
}

fn reopen<K: DeserializeOwned + Serialize>(stored: &Value) -> serde_json::Result<Value> {
    Ok(json!(K::deserialize(stored)?))
}

fn add_stored_fields(path: &str, value: &Value, fields: &mut BTreeSet<String>) {
    fields.insert(path.to_owned());
    for item in items(value) {
        add_stored_fields(path, item, fields);
    }
    for (name, member) in members(value) {
        add_stored_fields(&format!("{path}.{name}"), member, fields);
    }
}

fn add_defined_fields(path: &str, schema: &Value, fields: &mut BTreeSet<String>) {
    fields.insert(path.to_owned());
    if let Some(item) = schema.get("items") {
        add_defined_fields(path, item, fields);
    }
    for (name, field) in members(&schema["properties"]) {
        add_defined_fields(&format!("{path}.{name}"), field, fields);
    }
}

#[test]
fn an_object_that_does_not_open_whole_is_caught() {
    let stored = Release::all()[0].documents("objects.yaml").remove(0);

    let mut with_lost_field = stored.clone();
    with_lost_field["spec"]["forgotten"] = json!(true);
    assert_caught(&losses(&with_lost_field), "came back changed");

    let mut with_lost_phase = stored;
    with_lost_phase["status"]["phase"] = json!("Forgotten");
    assert_caught(&losses(&with_lost_phase), "does not open");
}
