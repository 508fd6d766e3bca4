//! Reading Argo's objects from files, as people save them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, bail};
use serde::Deserialize;
use serde_json::Value;
use stepshell_argo::rewrite::Objects;
use stepshell_argo::{ArgoKind, ArgoObject};

use super::exit::Refusal;

/// Room for a List of some dozens of the largest objects that a cluster stores.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// The values that a YAML file's aliases may add to those written in it. A few lines of aliases of
/// aliases can stand for billions.
const MAX_ALIASED_VALUES: usize = 1_000_000;
/// As deep as JSON may be. Each inline template takes four levels.
const MAX_DEPTH: usize = 128;

/// Reads a file of YAML or JSON; `-` is stdin. Objects that are not Argo's or pods are left out.
pub fn read(path: &Path) -> anyhow::Result<Objects> {
    let name = path.display();
    let file: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).with_context(|| Refusal(format!("cannot open {name}")))?)
    };
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)
        .with_context(|| Refusal(format!("cannot read {name}")))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        bail!(Refusal(format!(
            "{name} is larger than {} MiB; save just the workflow",
            MAX_FILE_BYTES >> 20
        )));
    }
    match parse(&bytes) {
        Ok(objects) => Ok(objects),
        Err(why) => bail!(Refusal(format!("{name} {why}"))),
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
enum Unreadable {
    #[error("is not YAML or JSON: {0}")]
    Malformed(String),
    #[error(
        "is too large or too deep once its YAML aliases are written out; use fewer aliases within anchors, or less nesting"
    )]
    TooLarge,
}

impl From<serde_saphyr::Error> for Unreadable {
    fn from(error: serde_saphyr::Error) -> Self {
        use serde_saphyr::Error;
        match error {
            Error::AliasError { error, .. } => Self::from(*error),
            Error::Budget { .. }
            | Error::AliasReplayLimitExceeded { .. }
            | Error::AliasReplayStackDepthExceeded { .. } => Self::TooLarge,
            other => Self::Malformed(other.to_string()),
        }
    }
}

fn parse(bytes: &[u8]) -> Result<Objects, Unreadable> {
    // It heeds a byte order mark: Windows PowerShell writes UTF-16 when output is redirected.
    let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err(Unreadable::Malformed(
            "it is neither UTF-8 nor UTF-16".to_owned(),
        ));
    }
    Ok(argo_objects(documents(&text)?))
}

fn documents(text: &str) -> Result<Vec<Value>, Unreadable> {
    // Several JSON documents in a row, as jq prints them, are not YAML.
    let as_json: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect();
    if let Ok(documents) = as_json {
        return Ok(documents);
    }
    // Kubernetes reads YAML 1.1, in which 0755 is octal, and takes the last of a repeated key.
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
        budget: yaml_budget(text),
        alias_limits: serde_saphyr::alias_limits! {
            max_total_replayed_events: MAX_ALIASED_VALUES,
        },
    };
    Ok(serde_saphyr::from_multiple_with_options(text, options)?)
}

/// Lifts the parser's limits on what is written out, which the file's size bounds already.
fn yaml_budget(text: &str) -> Option<serde_saphyr::Budget> {
    serde_saphyr::budget! {
        enforce_alias_anchor_ratio: false,
        max_aliases: usize::MAX,
        max_anchors: usize::MAX,
        max_documents: usize::MAX,
        max_events: usize::MAX,
        max_merge_keys: usize::MAX,
        max_nodes: usize::MAX,
        max_depth: MAX_DEPTH,
        max_recorded_anchor_events: text.len() + MAX_ALIASED_VALUES,
        max_total_scalar_bytes: text.len() + MAX_FILE_BYTES as usize,
    }
}

/// Picks the objects out of documents, Lists and arrays. Of two with one name, the later one counts.
fn argo_objects(mut pending: Vec<Value>) -> Objects {
    let mut objects = Objects::new();
    while let Some(mut document) = pending.pop() {
        if let Some(items) = document.get_mut("items").and_then(Value::as_array_mut) {
            pending.append(items);
        } else if let Value::Array(items) = document {
            pending.extend(items);
        } else if let Ok(kind) = ArgoKind::deserialize(&document["kind"]) {
            let name = name_of(&document);
            objects.entry(ArgoObject { kind, name }).or_insert(document);
        }
    }
    objects
}

/// A file that was never submitted often has only a `generateName`.
fn name_of(object: &Value) -> String {
    let metadata = &object["metadata"];
    let name = metadata["name"]
        .as_str()
        .or(metadata["generateName"].as_str());
    name.unwrap_or("workflow").trim_end_matches('-').to_owned()
}

/// How likely an object is to be the one that the person means to run, the likeliest first.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Likelihood {
    Workflow,
    CronWorkflow,
    TemplateWithEntrypoint,
    TemplateWithoutEntrypoint,
}

/// None for an object that cannot be run.
fn likelihood(kind: ArgoKind, object: &Value) -> Option<Likelihood> {
    match kind {
        ArgoKind::Pod => None,
        ArgoKind::Workflow => Some(Likelihood::Workflow),
        ArgoKind::CronWorkflow => Some(Likelihood::CronWorkflow),
        _ if object["spec"]["entrypoint"].is_null() => Some(Likelihood::TemplateWithoutEntrypoint),
        _ => Some(Likelihood::TemplateWithEntrypoint),
    }
}

/// What to run: of the objects with that name, or of all, the single likeliest one.
pub fn choose_source(objects: &Objects, name: Option<&str>) -> Result<ArgoObject, Refusal> {
    let mut by_likelihood: BTreeMap<Likelihood, Vec<&ArgoObject>> = BTreeMap::new();
    for (address, object) in objects {
        let has_wanted_name = name.is_none_or(|name| address.name == name);
        if has_wanted_name && let Some(likelihood) = likelihood(address.kind, object) {
            by_likelihood.entry(likelihood).or_default().push(address);
        }
    }
    let likeliest = by_likelihood.into_values().next().unwrap_or_default();
    match likeliest[..] {
        [only] => Ok(only.clone()),
        [] => {
            let named = name
                .map(|name| format!(" named {name}"))
                .unwrap_or_default();
            Err(Refusal(format!(
                "the first file holds no Workflow, WorkflowTemplate or CronWorkflow{named}"
            )))
        }
        _ => {
            let names: Vec<&str> = likeliest.iter().map(|one| one.name.as_str()).collect();
            Err(Refusal(format!(
                "the first file holds several that could run, so name one: {}",
                names.join(", ")
            )))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const YAML: &str = "kind: Workflow\nmetadata:\n  generateName: w-\nspec:\n  mode: 0755\n  source: |\n    a\n    b\n";
    const JSON: &str = r#"{"kind": "Workflow", "metadata": {"generateName": "w-"}, "spec": {"mode": 493, "source": "a\nb\n"}}"#;

    #[test]
    fn every_way_of_saving_gives_the_same_object() {
        let utf16: Vec<u8> = format!("\u{feff}{YAML}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let texts = [
            YAML.to_owned(),
            format!("kind: ConfigMap\n{YAML}"),
            format!("\u{feff}{}", YAML.replace('\n', "\r\n")),
            format!("# note\n---\n---\nkind: ConfigMap\n---\nplain text\n---\n{YAML}---\n"),
            format!("\u{feff}{JSON}\n{JSON}"),
            format!(r#"{{"kind": "List", "items": [{JSON}]}}"#),
        ];
        let expected = Objects::from([(
            ArgoObject {
                kind: ArgoKind::Workflow,
                name: "w".into(),
            },
            serde_json::from_str(JSON).unwrap(),
        )]);
        for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(
                parse(&bytes).unwrap(),
                expected,
                "{}",
                String::from_utf8_lossy(&bytes)
            );
        }
        assert!(parse(b"a: [").is_err() && parse(b"\xff\x00").is_err());
    }

    #[test]
    fn many_aliases_and_many_nodes_are_read() {
        let mut text = "kind: Workflow\nshared: &c {image: a}\nnodes:\n".to_owned();
        for number in 0..12_000 {
            text += &format!("  n{number}: {{<<: *c, a: [1, 2, 3, 4, 5, 6, 7, 8, 9], b: *c}}\n");
        }
        let objects = parse(text.as_bytes()).unwrap();
        let last = &objects.values().next().unwrap()["nodes"]["n11999"];
        assert_eq!([&last["image"], &last["b"]["image"]], ["a", "a"]);
    }

    #[test]
    fn aliases_that_multiply_are_refused() {
        for innermost in ["lol".to_owned(), "lol".repeat(100_000)] {
            let mut text = format!("a0: &a0 [{innermost}]\n");
            for level in 1..10 {
                let aliases = format!("*a{},", level - 1).repeat(10);
                text += &format!("a{level}: &a{level} [{aliases}]\n");
            }
            assert_eq!(parse(text.as_bytes()).err(), Some(Unreadable::TooLarge));
        }
    }
}
