//! A `podSpecPatch`: YAML in a string, which Argo applies to a pod after everything else in its
//! template.

use serde_json::Value;

use crate::graph::{Section, TemplateGraph, TemplateId};
use crate::json::Json;

/// The sections whose settings, patches among them, reach a template's pod.
pub(super) fn sections_over(template: TemplateId) -> [Section; 3] {
    [
        Section::Workflow,
        Section::Defaults,
        Section::Template(template),
    ]
}

/// The text of each patch that reaches a template's pod.
pub(super) fn texts_for(graph: &TemplateGraph, template: TemplateId) -> Vec<&str> {
    sections_over(template)
        .into_iter()
        .filter_map(|section| graph.section(section).text("/podSpecPatch"))
        .collect()
}

/// Parses a patch. None for one that is YAML only after Argo has filled in its `{{…}}`.
pub(super) fn parse(text: &str) -> Option<Value> {
    let patch: Value = serde_saphyr::from_str(text).ok()?;
    // YAML reads a tag that is not within a string as a nested map, and the tag is lost.
    let count_tags = |text: &str| text.matches("{{").count();
    let surviving_tags: usize = patch.strings().into_iter().map(count_tags).sum();
    if patch.is_object() && surviving_tags == count_tags(text) {
        Some(patch)
    } else {
        None
    }
}
