//! Refusing a copy that Argo could not decode.
//!
//! The API server stores such a Workflow, and Argo's controller then crashes for as long as it exists, which stops
//! every workflow that it runs. An override or a typo in a WorkflowTemplate is enough.

use k8s_openapi::api::core::v1::{Container, PersistentVolumeClaim, Volume};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Stop;

/// These hold any JSON, in which a familiar key means nothing.
const FREE_FORM: [&str; 4] = ["plugin", "withItems", "arguments", "parameters"];
const SUFFIXES: [&str; 16] = [
    "", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei",
];

pub(super) fn require(spec: &Value) -> Result<(), Stop> {
    visit(spec, &mut Vec::new(), "the workflow")
}

/// `keys` leads to `value`, less the positions in lists.
fn visit<'a>(value: &'a Value, keys: &mut Vec<&'a str>, owner: &str) -> Result<(), Stop> {
    if let Value::Array(items) = value {
        return items.iter().try_for_each(|item| visit(item, keys, owner));
    }
    let template = value["name"]
        .as_str()
        .filter(|_| keys[..] == ["templates"])
        .map(|name| format!("template {name}"));
    let owner = template.as_deref().unwrap_or(owner);
    if let Some(problem) = problem(value, keys) {
        let field = keys.strip_prefix(&["templates"]).unwrap_or(keys).join(".");
        return Err(Stop::Refused(format!(
            "Argo cannot read {field} of {owner}: {problem}"
        )));
    }
    for (key, child) in value
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !FREE_FORM.contains(&key.as_str()))
    {
        keys.push(key);
        visit(child, keys, owner)?;
        keys.pop();
    }
    Ok(())
}

fn problem(value: &Value, keys: &[&str]) -> Option<String> {
    match keys {
        [.., "resources", "limits" | "requests", _]
        | [.., "emptyDir", "sizeLimit"]
        | [.., "resourceFieldRef", "divisor"] => {
            let text = value.as_str().filter(|text| !is_quantity(text.trim()))?;
            Some(format!(
                "{text:?} is not an amount; write one such as 500m, 2, 4G or 4Gi"
            ))
        }
        [
            ..,
            "container" | "script" | "initContainers" | "sidecars" | "containers",
        ] => mismatch::<Container>(value),
        [.., "volumes"] => mismatch::<Volume>(value),
        ["volumeClaimTemplates"] => mismatch::<PersistentVolumeClaim>(value),
        _ => None,
    }
}

/// A label may have any name, so only an object is taken for what its key says.
fn mismatch<T: DeserializeOwned>(value: &Value) -> Option<String> {
    let error = value.is_object().then(|| T::deserialize(value).err())??;
    Some(format!("{error}; mend it, with quotes if it is text"))
}

fn is_quantity(text: &str) -> bool {
    let is_digits =
        |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = unsigned.strip_suffix(suffix).unwrap_or_default();
    let has_exponent = suffix
        .strip_prefix(['e', 'E'])
        .is_some_and(|exponent| exponent.parse::<i8>().is_ok());
    is_digits(&number.replacen('.', "", 1)) && (has_exponent || SUFFIXES.contains(&suffix))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn each_unreadable_field_is_named_and_its_lookalikes_pass() {
        let limit = |amount: Value| json!({"resources": {"limits": {"memory": amount}}});
        let divisor = json!({"env": [{"valueFrom": {"resourceFieldRef": {"divisor": "1MB"}}}]});
        let table = [
            (
                json!({"container": limit(json!("4GB"))}),
                Some("container.resources.limits.memory of template t: \"4GB\""),
            ),
            (
                json!({"script": limit(json!("{{inputs.parameters.size}}"))}),
                Some("is not an amount"),
            ),
            (
                json!({"sidecars": [limit(json!(true))]}),
                Some("sidecars of template t: invalid type"),
            ),
            (
                json!({"steps": [[{"inline": {"container": divisor}}]]}),
                Some("resourceFieldRef.divisor"),
            ),
            (
                json!({"volumes": [{"emptyDir": {"sizeLimit": ""}}]}),
                Some("sizeLimit"),
            ),
            (
                json!({"containerSet": {"containers": [{"args": [5]}]}}),
                Some("integer `5`, expected a string"),
            ),
            (
                json!({"container": limit(json!(0.5)), "metadata": {"labels": {"container": "x"}}}),
                None,
            ),
            (
                json!({"steps": [[{"withItems": [{"container": limit(json!("lots"))}]}]]}),
                None,
            ),
        ];
        for (mut template, expected) in table {
            template["name"] = "t".into();
            let refusal = require(&json!({"templates": [template]}))
                .err()
                .map(|stop| stop.to_string());
            assert_eq!(refusal.is_some(), expected.is_some(), "{refusal:?}");
            assert!(
                refusal
                    .iter()
                    .zip(expected)
                    .all(|(refusal, words)| refusal.contains(words)),
                "{refusal:?}"
            );
        }
    }

    #[test]
    fn near_misses_are_not_amounts() {
        for text in [
            "", ".", "Gi", "4GB", "4gi", "4K", "4 Gi", "1.2.3", "1e", "1e3Mi", "1e9999", "--1",
            "4,5", "٤",
        ] {
            assert!(!is_quantity(text), "{text}");
        }
    }

    proptest! {
        #[test]
        fn the_grammar_of_kubernetes_passes_and_nothing_may_follow_it(
            text in r"[+-]?([0-9]{1,9}|[0-9]{1,4}\.[0-9]{0,4}|\.[0-9]{1,4})([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?",
            rest in r"[Bb ,é]\PC{0,3}",
        ) {
            prop_assert!(is_quantity(&text));
            prop_assert!(!is_quantity(&(text + &rest)));
        }
    }
}
