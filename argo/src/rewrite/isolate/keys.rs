//! Comparing artifact keys, which may hold variables.

use serde_json::Value;

use super::Place;
use crate::json::{Json, scalar_text};
use crate::rewrite::calls::{self, ROOT};
use crate::variables::{self, Piece};

/// Parameters are followed up this many callers, and to this many values. Beyond that a key counts as unknown.
const MAX_DEPTH: usize = 8;
const MAX_VALUES: usize = 64;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Overlap {
    None,
    Possible,
    Certain,
}

/// Only a variable in the key itself counts: one that arrives by a parameter may be frozen at the original's value.
pub(super) fn is_per_run(key: &str) -> bool {
    variables::tags(key).any(|tag| ["workflow.name", "workflow.uid", "pod.name"].contains(&tag))
}

/// Whether a reader reads what the writers write: certain only if it does so in every call.
pub(super) fn overlap(spec: &Value, reader: &Place, writers: &[&Place]) -> Overlap {
    let written: Vec<String> = writers
        .iter()
        .flat_map(|writer| resolved(spec, &writer.template, &writer.key, MAX_DEPTH))
        .collect();
    if written.is_empty() {
        return Overlap::None;
    }
    let best = |read: String| {
        written
            .iter()
            .map(|written| compare(&read, written))
            .max()
            .unwrap_or(Overlap::None)
    };
    let each_call = resolved(spec, &reader.template, &reader.key, MAX_DEPTH)
        .into_iter()
        .map(best);
    each_call
        .reduce(|one, other| if one == other { one } else { Overlap::Possible })
        .unwrap_or(Overlap::None)
}

/// What a text in a template can come to, with parameters filled in as far as the spec tells.
fn resolved(spec: &Value, template: &str, text: &str, depth: usize) -> Vec<String> {
    let value_in = |holder: &Value, list: &str, name: &str| {
        let parameter = holder
            .items(list)
            .iter()
            .find(|parameter| parameter.at("/name") == name)?;
        scalar_text(parameter.at("/value")).or_else(|| scalar_text(parameter.at("/default")))
    };
    let inputs: Vec<&str> = variables::tags(text)
        .filter_map(|tag| tag.strip_prefix("inputs.parameters."))
        .collect();
    let mut values = Vec::new();
    let callers = calls::live_sites(spec)
        .into_iter()
        .map(|site| site.pointer)
        .chain([ROOT.to_owned()]);
    for caller in callers.filter(|_| !inputs.is_empty() && depth > 0) {
        for call in calls::calls_of(spec, &caller)
            .into_iter()
            .filter(|call| call.callee(spec).as_deref() == Some(template))
        {
            let argument = |name| {
                value_in(spec.at(&call.pointer), "/arguments/parameters", name)
                    .or_else(|| value_in(spec.at(template), "/inputs/parameters", name))
            };
            let passed = inputs.iter().fold(text.to_owned(), |text, name| {
                variables::pinned(
                    &text,
                    &format!("inputs.parameters.{name}"),
                    &argument(name).unwrap_or_else(|| "{{unknown}}".to_owned()),
                )
            });
            // Recursion would otherwise multiply the work at each level.
            values.extend(resolved(
                spec,
                &caller,
                &passed,
                if caller == template { 0 } else { depth - 1 },
            ));
            if values.len() > MAX_VALUES {
                return vec![text.to_owned()];
            }
        }
    }
    if !values.is_empty() {
        return values;
    }
    let global = |text: String, name: &str| match value_in(spec, "/arguments/parameters", name) {
        Some(value) => variables::pinned(&text, &format!("workflow.parameters.{name}"), &value),
        None => text,
    };
    vec![
        variables::tags(text)
            .filter_map(|tag| tag.strip_prefix("workflow.parameters."))
            .fold(text.to_owned(), global),
    ]
}

fn compare(read: &str, written: &str) -> Overlap {
    let (read, written) = (literals(read), literals(written));
    let is_within = |inner: &[&str], folder: &[&str]| {
        folder.len() == 1
            && inner[0]
                .strip_prefix(folder[0])
                .is_some_and(|rest| rest.starts_with('/'))
    };
    let says_something = |parts: &[&str]| parts.iter().any(|part| !part.is_empty());
    if (read == written && says_something(&read))
        || is_within(&read, &written)
        || is_within(&written, &read)
    {
        return Overlap::Certain;
    }
    // A variable can stand for anything, so only the text before the first one can tell two keys apart.
    let could_extend =
        |pattern: &[&str], other: &[&str]| pattern.len() > 1 && other[0].starts_with(pattern[0]);
    if could_extend(&read, &written) || could_extend(&written, &read) {
        Overlap::Possible
    } else {
        Overlap::None
    }
}

/// The texts around a key's variables; never none.
fn literals(key: &str) -> Vec<&str> {
    variables::pieces(key.trim_matches('/'))
        .into_iter()
        .filter_map(|piece| {
            if let Piece::Text(text) = piece {
                Some(text)
            } else {
                None
            }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_overlap_certainly_possibly_or_not() {
        let table = [
            ("out/a.csv", "/out/a.csv", Overlap::Certain),
            (
                "out/{{item}}.csv",
                "out/{{inputs.parameters.n}}.csv",
                Overlap::Certain,
            ),
            ("out/", "out/{{item}}.csv", Overlap::Certain),
            ("out/a.csv", "out", Overlap::Certain),
            ("out/a.csv", "out/{{item}}.csv", Overlap::Possible),
            ("{{item}}", "{{item}}", Overlap::Possible),
            ("outer/a.csv", "out", Overlap::None),
            ("raw/{{item}}", "out/{{item}}", Overlap::None),
        ];
        for (read, written, expected) in table {
            assert_eq!(compare(read, written), expected, "{read} {written}");
        }
    }

    #[test]
    fn a_namespace_does_not_make_a_key_unique() {
        assert_eq!(
            [
                "a/{{ workflow.name }}",
                "{{workflow.namespace}}/a",
                "workflow.name"
            ]
            .map(is_per_run),
            [true, false, false]
        );
    }
}
