//! Adding to a `podSpecPatch` that only Argo can compute, by an expression that Argo evaluates.
//!
//! An expression can read JSON but not YAML, so a patch that turns out to be YAML stays as it is.

use serde_json::{Value, json};

use crate::variables;

/// The variables that an expression reads just as a plain tag does.
const PARAMETERS: [&str; 3] = [
    "inputs.parameters.",
    "workflow.parameters.",
    "workflow.outputs.parameters.",
];

/// Makes a tag that gives the patch with more entries at the end of its `containers`. None if the
/// patch has a tag that an expression cannot stand in for.
pub(super) fn with_containers(patch: &str, entries: &[Value]) -> Option<String> {
    let text = text_of(patch)?;
    let ours = string_literal(&json!(entries).to_string());
    let containers = format!("sprig.concat(patch['containers'] ?? [], sprig.fromJson({ours}))");
    let merged = format!("toJson(sprig.set(patch, 'containers', {containers}))");
    Some(format!(
        "{{{{=let text = {text}; let patch = sprig.fromJson(text); patch == nil ? text : {merged}}}}}"
    ))
}

/// Makes an expression whose value is a text with its tags filled in.
fn text_of(text: &str) -> Option<String> {
    let mut terms = Vec::new();
    let mut tags = variables::tags(text);
    for literal in variables::literals(text) {
        if !literal.is_empty() {
            terms.push(string_literal(literal));
        }
        if let Some(tag) = tags.next() {
            terms.push(value_of(tag)?);
        }
    }
    Some(terms.join(" + "))
}

fn value_of(tag: &str) -> Option<String> {
    if let Some(expression) = tag.strip_prefix('=') {
        // Argo writes any other result as JSON, and takes nil for "not known yet".
        return Some(format!(
            "(let part = ({expression}); part == nil || sprig.kindIs('string', part) ? part : toJson(part))"
        ));
    }
    PARAMETERS.iter().find_map(|prefix| {
        let name = string_literal(tag.strip_prefix(prefix)?);
        Some(format!("{}[{name}]", prefix.trim_end_matches('.')))
    })
}

/// Quotes a text, with no pair of braces that Argo would take for the start or end of a tag.
fn string_literal(text: &str) -> String {
    let quoted = json!(text).to_string();
    quoted.replace("{{", r"{\u007b").replace("}}", r"}\u007d")
}
