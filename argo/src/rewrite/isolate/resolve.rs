//! Filling in the parameters of a key, as far as the spec tells.

use std::collections::BTreeSet;

use serde_json::Value;

use super::artifacts::KeyedArtifact;
use crate::graph::{CallId, Section, TemplateGraph, TemplateId};
use crate::json::{Json, scalar_text};
use crate::variables;

// Past any of these three limits, a key's parameters count as unknown.

/// Parameters are followed up through this many callers.
const MAX_DEPTH: usize = 8;
/// A key is followed to this many values.
const MAX_VALUES: usize = 64;
/// Longer than any store allows. A parameter that is passed on twice grows at every level.
const MAX_KEY_BYTES: usize = 4096;

pub(super) struct KeyResolver<'a> {
    graph: &'a TemplateGraph,
    live_calls: &'a BTreeSet<CallId>,
}

impl<'a> KeyResolver<'a> {
    pub fn new(graph: &'a TemplateGraph, live_calls: &'a BTreeSet<CallId>) -> Self {
        Self { graph, live_calls }
    }

    /// What an artifact's key can come to, over all the calls of its template. Never empty.
    pub fn values_of(&self, artifact: &KeyedArtifact) -> Vec<String> {
        self.resolve(artifact.section, &artifact.key, MAX_DEPTH)
    }

    /// Resolves a key that is written in a section, through at most `depth` callers.
    fn resolve(&self, section: Section, key: &str, depth: usize) -> Vec<String> {
        let Section::Template(template) = section else {
            return vec![self.with_workflow_parameters(key)];
        };
        if depth == 0 || input_names(key).is_empty() {
            return vec![self.with_workflow_parameters(key)];
        }
        let mut values = Vec::new();
        for call in self.graph.callers(template) {
            if !self.live_calls.contains(&call) {
                continue;
            }
            let Some(key_in_caller) = self.with_arguments(key, call, template) else {
                return vec![key.to_owned()];
            };
            let caller = self.graph.calling_section(call);
            // Recursion would otherwise multiply the work at each level.
            let depth_left = if caller == section { 0 } else { depth - 1 };
            values.extend(self.resolve(caller, &key_in_caller, depth_left));
            if values.len() > MAX_VALUES {
                return vec![key.to_owned()];
            }
        }
        if values.is_empty() {
            values.push(self.with_workflow_parameters(key));
        }
        values
    }

    /// Replaces a template's inputs in a key by what one call passes. None if it grows too long.
    fn with_arguments(&self, key: &str, call: CallId, template: TemplateId) -> Option<String> {
        let mut filled = key.to_owned();
        for name in input_names(key) {
            let passed = value_in(self.graph.call_site(call), "/arguments/parameters", name);
            let value = passed
                .or_else(|| value_in(self.graph.body(template), "/inputs/parameters", name))
                .unwrap_or_else(|| "{{unknown}}".to_owned());
            filled = variables::pinned(&filled, &format!("inputs.parameters.{name}"), &value);
            if filled.len() > MAX_KEY_BYTES {
                return None;
            }
        }
        Some(filled)
    }

    fn with_workflow_parameters(&self, key: &str) -> String {
        let mut filled = key.to_owned();
        for tag in variables::tags(key) {
            if let Some(name) = tag.strip_prefix("workflow.parameters.")
                && let Some(value) = value_in(self.graph.spec(), "/arguments/parameters", name)
            {
                filled = variables::pinned(&filled, tag, &value);
            }
        }
        filled
    }
}

/// The names in a key's `{{inputs.parameters.NAME}}` tags.
fn input_names(key: &str) -> Vec<&str> {
    variables::tags(key)
        .filter_map(|tag| tag.strip_prefix("inputs.parameters."))
        .collect()
}

/// The value, or else the default, of a parameter in the list at a pointer.
fn value_in(holder: &Value, list: &str, name: &str) -> Option<String> {
    let parameter = holder.item_named(list, name)?;
    scalar_text(&parameter["value"]).or_else(|| scalar_text(&parameter["default"]))
}
