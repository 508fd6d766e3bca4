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
        Err(why) => bail!(Refusal(format!("{name} is not YAML or JSON: {why}"))),
    }
}

fn parse(bytes: &[u8]) -> Result<Objects, String> {
    // It heeds a byte order mark: Windows PowerShell writes UTF-16 when output is redirected.
    let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err("it is neither UTF-8 nor UTF-16".to_owned());
    }
    Ok(argo_objects(documents(&text)?))
}

fn documents(text: &str) -> Result<Vec<Value>, String> {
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
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| error.to_string())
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
}
