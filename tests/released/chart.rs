//! The chart accepts every released value, and each still has its effect on what Helm renders.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::fixtures::{
    Release, assert_caught, checkout_json, in_checkout, members, yaml, yaml_documents,
};
use crate::schema::{Comparison, Direction};

/// The content of `value-effects.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Effects {
    /// The values that every rendering gets.
    base: Values,
    cases: Vec<Case>,
}

/// Values by their dotted paths.
type Values = BTreeMap<String, Value>;

/// Some values, and the pieces of the rendered objects, as compact JSON, that come and go with them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    set: Values,
    #[serde(default)]
    adds: Vec<String>,
    #[serde(default)]
    removes: Vec<String>,
}

#[test]
fn the_chart_accepts_all_the_values_that_it_did() {
    let current = checkout_json("helm/stepshell/values.schema.json");
    for release in Release::all() {
        let released = release.document("values.schema.yaml");
        let comparison = Comparison {
            released: &released,
            current: &current,
            direction: Direction::Input,
        };
        release.assert_unbroken(&comparison.breaks("values", &released, &current));
    }
}

#[test]
fn each_value_still_has_its_effect() {
    for release in Release::all() {
        let effects: Effects = release.document("value-effects.yaml");
        let without = render(&release, &[&effects.base]).unwrap();
        let mut breaks = Vec::new();
        for case in &effects.cases {
            match render(&release, &[&effects.base, &case.set]) {
                Ok(with) => breaks.extend(case.breaks(&without, &with)),
                Err(refusal) => breaks.push(format!("{}: {refusal}", json!(case.set))),
            }
        }
        release.assert_unbroken(&breaks);
    }
}

#[test]
fn each_released_value_has_a_case() {
    for release in Release::all() {
        let effects: Effects = release.document("value-effects.yaml");
        for path in value_paths(&release.document("values.schema.yaml")) {
            let is_set = effects
                .cases
                .iter()
                .any(|case| case.set.contains_key(&path));
            // Helm adds `global` to the values of a subchart.
            assert!(is_set || path == "global", "no case sets {path}");
        }
    }
}

impl Case {
    fn breaks(&self, without: &str, with: &str) -> Vec<String> {
        let values = json!(self.set);
        let mut breaks = Vec::new();
        for piece in &self.adds {
            if with.matches(piece).count() <= without.matches(piece).count() {
                breaks.push(format!("{values} no longer adds {piece}"));
            }
        }
        for piece in &self.removes {
            if with.matches(piece).count() >= without.matches(piece).count() {
                breaks.push(format!("{values} no longer removes {piece}"));
            }
        }
        breaks
    }
}

fn value_paths(schema: &Value) -> Vec<String> {
    let mut paths = Vec::new();
    for (name, field) in members(&schema["properties"]) {
        let inner = value_paths(field);
        if inner.is_empty() {
            paths.push(name.clone());
        }
        paths.extend(inner.iter().map(|rest| format!("{name}.{rest}")));
    }
    paths
}

/// Renders the checkout's chart as compact JSON, or gives Helm's refusal. The layers of values lie
/// over the release's own defaults, as they do after `helm upgrade --reuse-values`.
fn render(release: &Release, layers: &[&Values]) -> Result<String, String> {
    let mut values = json!({});
    for (path, value) in layers.iter().copied().flatten() {
        let mut place = &mut values;
        for key in path.split('.') {
            place = &mut place[key];
        }
        *place = value.clone();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, values.to_string()).unwrap();

    let output = Command::new("helm")
        .args(["template", "stepshell"])
        .arg(in_checkout("helm/stepshell"))
        .args(["--namespace=stepshell", "--kube-version=1.34.0"])
        .arg("--values")
        .arg(release.path("values.yaml"))
        .arg("--values")
        .arg(file.path())
        .output()
        .expect("this test needs helm on the PATH; make check installs it");
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    let objects = yaml_documents(&String::from_utf8_lossy(&output.stdout));
    Ok(json!(objects).to_string())
}

#[test]
fn a_value_that_is_ignored_is_caught() {
    let case = Case::deserialize(yaml("{set: {a: 1}, adds: [new], removes: [old]}")).unwrap();
    assert_eq!(case.breaks("old", "new"), [""; 0]);
    assert_caught(&case.breaks("old", "old"), "no longer adds new");
    assert_caught(&case.breaks("old new", "new"), "no longer adds new");
    assert_caught(&case.breaks("old", "old new"), "no longer removes old");
}

#[test]
fn a_value_that_is_not_accepted_is_caught() {
    let values = Values::from([("noSuchValue".to_owned(), json!(1))]);
    let refusal = render(&Release::all()[0], &[&values]).unwrap_err();
    assert!(refusal.contains("noSuchValue"), "{refusal}");
}
