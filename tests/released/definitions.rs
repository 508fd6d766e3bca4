//! The CRDs accept all that they accepted, and the admission policy is the same to the byte.

use serde_json::{Value, json};

use crate::fixtures::{Release, assert_caught, edited, in_checkout, items, members, read, yaml};
use crate::schema::{Comparison, Direction};

#[test]
fn the_crds_accept_all_that_they_did() {
    let current = json!(stepshell_crds::definitions());
    for release in Release::all() {
        for released in release.documents("crds.yaml") {
            release.assert_unbroken(&definition_breaks(&released, items(&current)));
        }
    }
}

/// The policy is named by its content, and a new name fails every unfinished object at upgrade.
#[test]
fn the_admission_policy_is_unchanged() {
    use stepshell_crds::guard;

    for release in Release::all() {
        let built_in = [json!(guard::policy()), json!(guard::binding())];
        assert_eq!(release.documents("policy.yaml"), built_in);
        let in_chart = read(&in_checkout("helm/stepshell/files/guard.yaml"));
        assert_eq!(release.text("policy.yaml"), in_chart);
    }
}

fn definition_breaks(old: &Value, current: &[Value]) -> Vec<String> {
    let name = old["metadata"]["name"].as_str().unwrap();
    let Some(new) = current.iter().find(|new| new["metadata"]["name"] == name) else {
        return vec![format!("{name}: is gone")];
    };
    let mut breaks = Vec::new();
    for pointer in ["/spec/scope", "/spec/names/kind", "/spec/names/singular"] {
        if old.pointer(pointer) != new.pointer(pointer) {
            breaks.push(format!("{name}: {pointer} changed"));
        }
    }
    for list in ["categories", "shortNames"] {
        for word in items(&old["spec"]["names"][list]) {
            if !items(&new["spec"]["names"][list]).contains(word) {
                breaks.push(format!("{name}: {word} is gone from {list}"));
            }
        }
    }
    for version in items(&old["spec"]["versions"]) {
        let place = format!("{name}/{}", version["name"].as_str().unwrap());
        let served = items(&new["spec"]["versions"])
            .iter()
            .find(|new| new["name"] == version["name"] && new["served"] == true);
        match served {
            Some(served) => breaks.extend(version_breaks(&place, version, served)),
            None => breaks.push(format!("{place}: is no longer served")),
        }
    }
    breaks
}

/// Status is an input too: a stored status must stay valid.
fn version_breaks(place: &str, old: &Value, new: &Value) -> Vec<String> {
    let released = &old["schema"]["openAPIV3Schema"];
    let current = &new["schema"]["openAPIV3Schema"];
    let comparison = Comparison {
        released,
        current,
        direction: Direction::Input,
    };
    let mut breaks = comparison.breaks(place, released, current);
    for (name, _) in members(&old["subresources"]) {
        if new["subresources"].get(name).is_none() {
            breaks.push(format!("{place}: subresource {name} is gone"));
        }
    }
    breaks
}

#[test]
fn each_way_to_break_a_crd_is_caught() {
    let sample = "
        metadata: {name: runs.test}
        spec:
          scope: Namespaced
          names: {kind: Run, categories: [ours]}
          versions:
            - name: v1
              served: true
              subresources: {status: {}}
              schema:
                openAPIV3Schema:
                  properties:
                    spec: {required: [], properties: {pod: {type: string, maxLength: 63}}}";
    let breaks_after =
        |from, to| definition_breaks(&yaml(sample), &[yaml(&edited(sample, from, to))]);
    for (from, to, words) in [
        ("runs.test", "walks.test", "runs.test: is gone"),
        ("Namespaced", "Cluster", "scope changed"),
        ("kind: Run", "kind: Walk", "kind changed"),
        ("[ours]", "[]", "gone from categories"),
        ("served: true", "served: false", "no longer served"),
        ("{status: {}}", "{}", "subresource status is gone"),
        ("pod:", "podName:", "spec.pod: is gone"),
        ("type: string", "type: integer", "no longer be string"),
        ("63", "62", "maxLength fell"),
        ("required: []", "required: [pod]", "newly required"),
    ] {
        assert_caught(&breaks_after(from, to), words);
    }
    assert_eq!(breaks_after("{pod:", "{node: {}, pod:"), [""; 0]);
}
