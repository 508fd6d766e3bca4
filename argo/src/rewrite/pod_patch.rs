//! A `podSpecPatch`: YAML in a string, which Argo applies to a pod after everything else in its
//! template.
//!
//! The workflow's patch comes first, and then the template's. A patch may hold `{{…}}`, so what is
//! known of it beforehand is its *outline*: the patch with a placeholder for each tag.

use serde_json::{Map, Value};

use crate::graph::{Section, TemplateGraph, TemplateId};
use crate::json::Json;
use crate::variables;

/// Stands for a tag in an outline.
const UNKNOWN: &str = "stepshell-unknown";
/// How many times longer a patch's aliases may make its text.
const MAX_GROWTH: usize = 16;

/// The sections whose settings, patches among them, reach a template's pod.
pub(super) fn sections_over(template: TemplateId) -> [Section; 3] {
    [
        Section::Workflow,
        Section::Defaults,
        Section::Template(template),
    ]
}

/// The text of each patch that reaches a template's pod, in the order in which Argo applies them.
pub(super) fn texts_for(graph: &TemplateGraph, template: TemplateId) -> Vec<&str> {
    let of_workflow = graph.spec().text("/podSpecPatch");
    let texts = [of_workflow, last_text(graph, template)];
    texts.into_iter().flatten().collect()
}

/// The template's own patch, or else the default one.
pub(super) fn last_text(graph: &TemplateGraph, template: TemplateId) -> Option<&str> {
    let own = graph.body(template).text("/podSpecPatch");
    own.or(graph.defaults().text("/podSpecPatch"))
}

/// Parses a patch. None for one that is YAML only after Argo has filled in its `{{…}}`.
pub(super) fn parse(text: &str) -> Option<Value> {
    let patch = read_yaml(text)?;
    // YAML reads a tag that is not within a string as a nested map, and the tag is lost.
    let count_tags = |text: &str| text.matches("{{").count();
    let surviving_tags: usize = patch.strings().into_iter().map(count_tags).sum();
    if patch.is_object() && surviving_tags == count_tags(text) {
        Some(patch)
    } else {
        None
    }
}

/// None also for a text whose aliases make it cost far more than its length.
fn read_yaml(text: &str) -> Option<Value> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_total_scalar_bytes: MAX_GROWTH * text.len() },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: text.len() },
    };
    serde_saphyr::from_str_with_options(text, options).ok()
}

/// Puts a field at the top of a patch, and leaves the rest of its text as it is. None if the patch
/// may have that field already, or is written in a way that does not allow it.
pub(super) fn with_field(text: &str, field: &str, value: &str) -> Option<String> {
    let before = outline(text)?;
    let extended = match text.trim_start().strip_prefix('{') {
        Some(rest) => format!(r#"{{"{field}": {value}, {rest}"#),
        None => format!("{field}: {value}\n{text}"),
    };
    let mut after = outline(&extended)?;
    after.remove(field)?;
    // YAML allows a comma before a closing brace, and Argo's JSON does not.
    if before == after && before != Value::Object(Map::new()) {
        Some(extended)
    } else {
        None
    }
}

/// What the patches that reach one container may do to it.
pub(super) struct ContainerPatches {
    /// Their entries for the container, in outline. None if a tag could stand for one.
    entries: Option<Vec<Value>>,
}

impl ContainerPatches {
    pub fn read(graph: &TemplateGraph, template: TemplateId, container: &str) -> Self {
        let mut entries = Vec::new();
        for text in texts_for(graph, template) {
            match outline(text).and_then(|patch| entries_for(&patch, container)) {
                Some(found) => entries.extend(found),
                None => return Self { entries: None },
            }
        }
        Self {
            entries: Some(entries),
        }
    }

    pub fn may_set(&self, field: &str) -> bool {
        self.any_entry(|entry| entry.get(field).is_some())
    }

    /// Whether they may set or remove a variable.
    pub fn may_change_variable(&self, name: &str) -> bool {
        let is_another = |variable: &Value| known_name(variable).is_some_and(|other| other != name);
        self.any_entry(|entry| match entry.get("env") {
            None => false,
            Some(Value::Array(env)) => !env.iter().all(is_another),
            Some(_) => true,
        })
    }

    fn any_entry(&self, holds: impl Fn(&Value) -> bool) -> bool {
        match &self.entries {
            Some(entries) => entries.iter().any(holds),
            None => true,
        }
    }
}

/// The command that the patches give a container. None if they give none, or it is not known.
pub(super) fn command(
    graph: &TemplateGraph,
    template: TemplateId,
    container: &str,
) -> Option<Vec<Value>> {
    for text in texts_for(graph, template).into_iter().rev() {
        let outlines = entries_for(&outline(text)?, container)?;
        if !outlines.iter().any(|entry| entry.get("command").is_some()) {
            continue;
        }
        // The patch will be written again as JSON, where what a tag brings needs other quoting.
        if text.contains("{{") && !text.trim_start().starts_with('{') {
            return None;
        }
        let entries = entries_for(&parse(text)?, container)?;
        let words = entries.iter().rev().find_map(|entry| entry.get("command"));
        return words?.as_array().filter(|words| !words.is_empty()).cloned();
    }
    None
}

/// The deadline that the patches give the pod, as far as they can be read.
pub(super) fn deadline(graph: &TemplateGraph, template: TemplateId) -> Option<i64> {
    let mut patches = texts_for(graph, template).into_iter().filter_map(outline);
    let last = patches.rfind(|patch| patch.get("activeDeadlineSeconds").is_some())?;
    last["activeDeadlineSeconds"].as_i64()
}

/// None for a patch of which not even the top fields are known.
fn outline(text: &str) -> Option<Value> {
    let literals: Vec<&str> = variables::literals(text).collect();
    let patch = read_yaml(&literals.join(UNKNOWN))?;
    if has_known_fields(&patch) {
        Some(patch)
    } else {
        None
    }
}

/// A patch's entries for a container. None if a tag could stand for one, or for a field of one.
fn entries_for(patch: &Value, container: &str) -> Option<Vec<Value>> {
    let Some(containers) = patch.get("containers") else {
        return Some(Vec::new());
    };
    let mut entries = Vec::new();
    for entry in containers.as_array()? {
        if known_name(entry)? == container {
            entries.push(entry.clone());
        }
    }
    Some(entries)
}

fn known_name(item: &Value) -> Option<&str> {
    let name = item.text("/name")?;
    if has_known_fields(item) && !name.contains(UNKNOWN) {
        Some(name)
    } else {
        None
    }
}

/// Whether a value is an object with no tag for a key, and no directive such as `$patch: replace`.
fn has_known_fields(value: &Value) -> bool {
    let is_known = |key: &String| !key.contains(UNKNOWN) && key != "$patch";
    value
        .as_object()
        .is_some_and(|fields| fields.keys().all(is_known))
}
