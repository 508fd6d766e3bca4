//! Reading Argo's objects from files, as people save them.

use std::io::Read;
use std::path::Path;

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;
use stepshell_argo::rewrite::Objects;
use stepshell_argo::{ArgoKind, ArgoObject};

use super::Refusal;

/// Room for a List of some dozens of the largest objects that a cluster stores.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// `-` is stdin. Objects of other kinds are left out.
pub(super) fn read(path: &Path) -> anyhow::Result<Objects> {
    let mut bytes = Vec::new();
    let file: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(
            std::fs::File::open(path)
                .with_context(|| Refusal(format!("cannot open {}", path.display())))?,
        )
    };
    file.take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)
        .with_context(|| Refusal(format!("cannot read {}", path.display())))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Refusal(format!(
            "{} is larger than {} MiB; save just the workflow",
            path.display(),
            MAX_FILE_BYTES >> 20
        ))
        .into());
    }
    Ok(parse(&bytes)
        .map_err(|why| Refusal(format!("{} is not YAML or JSON: {why}", path.display())))?)
}

fn parse(bytes: &[u8]) -> Result<Objects, String> {
    let text = decode(bytes).ok_or("it is neither UTF-8 nor UTF-16")?;
    let text = text.trim_start_matches('\u{feff}');
    let as_json: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect();
    // Kubernetes reads YAML 1.1, in which 0755 is octal, and takes the last of a repeated key.
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
    };
    let mut pending = as_json.or_else(|_| {
        serde_saphyr::from_multiple_with_options(text, options).map_err(|error| error.to_string())
    })?;
    let mut objects = Objects::new();
    while let Some(mut document) = pending.pop() {
        if let Some(items) = document.get_mut("items").and_then(Value::as_array_mut) {
            pending.append(items);
        } else if let Value::Array(items) = document {
            pending.extend(items);
        } else if let Ok(kind) = ArgoKind::deserialize(&document["kind"]) {
            let name = ["name", "generateName"]
                .iter()
                .find_map(|field| document["metadata"][field].as_str())
                .unwrap_or("workflow");
            objects
                .entry(ArgoObject {
                    kind,
                    name: name.trim_end_matches('-').to_owned(),
                })
                .or_insert(document);
        }
    }
    Ok(objects)
}

/// Windows PowerShell writes UTF-16 when output is redirected.
fn decode(bytes: &[u8]) -> Option<String> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => String::from_utf16(&Vec::from_iter(
            rest.as_chunks().0.iter().copied().map(u16::from_le_bytes),
        ))
        .ok(),
        _ => String::from_utf8(bytes.to_vec()).ok(),
    }
}

/// What to run: the one named, or else the only one of the most specific kind.
pub(super) fn choose_source(objects: &Objects, name: Option<&str>) -> Result<ArgoObject, Refusal> {
    let rank = |(address, object): &(&ArgoObject, &Value)| match address.kind {
        ArgoKind::Workflow => 0,
        ArgoKind::CronWorkflow => 1,
        _ => 2 + u8::from(object["spec"]["entrypoint"].is_null()),
    };
    let named: Vec<_> = objects
        .iter()
        .filter(|(address, _)| {
            address.kind != ArgoKind::Pod && name.is_none_or(|name| address.name == name)
        })
        .collect();
    let best = named.iter().map(rank).min();
    let candidates: Vec<&ArgoObject> = named
        .iter()
        .filter(|entry| Some(rank(entry)) == best)
        .map(|(address, _)| *address)
        .collect();
    match candidates[..] {
        [only] => Ok(only.clone()),
        [] => Err(Refusal(format!(
            "the first file holds no Workflow, WorkflowTemplate or CronWorkflow{}",
            name.map(|name| format!(" named {name}"))
                .unwrap_or_default()
        ))),
        _ => Err(Refusal(format!(
            "the first file holds several that could run, so name one: {}",
            Vec::from_iter(candidates.iter().map(|one| one.name.as_str())).join(", ")
        ))),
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
