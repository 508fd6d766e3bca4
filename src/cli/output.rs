//! Printing an object to stdout, as kubectl's `-o` does.

use std::io::Write;

use serde_json::Value;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Yaml,
    Json,
    Name,
}

/// With no format, the object's name and what was done to it.
pub fn print(
    object: &impl serde::Serialize,
    format: Option<Format>,
    done: &str,
) -> anyhow::Result<()> {
    let mut object = serde_json::to_value(object)?;
    object["metadata"]
        .as_object_mut()
        .map(|metadata| metadata.remove("managedFields"));
    let text = |field: &Value| field.as_str().unwrap_or_default().to_lowercase();
    let group = text(&object["apiVersion"])
        .split('/')
        .next()
        .unwrap_or_default()
        .to_owned();
    let name = super::as_text(&format!(
        "{}.{group}/{}",
        text(&object["kind"]),
        text(&object["metadata"]["name"])
    ));
    let printed = match format {
        Some(Format::Yaml) => format!("---\n{}", serde_saphyr::to_string(&object)?),
        Some(Format::Json) => format!("{object:#}\n"),
        Some(Format::Name) => format!("{name}\n"),
        None => format!("{name} {done}\n"),
    };
    Ok(std::io::stdout().write_all(printed.as_bytes())?)
}
