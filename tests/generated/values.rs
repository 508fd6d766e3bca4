//! The chart's schema and its reference page, from the comments in values.yaml.
//!
//! Each value there has a `# -- ` comment above it, which describes it. It may also have a
//! `# schema: ` comment, whose JSON is added to its schema.

use serde_json::{Value, json};

const SPACES_PER_LEVEL: usize = 2;

/// One value of the chart.
pub struct Setting {
    /// The keys that lead to it, such as `oidc` and `issuer`.
    path: Vec<String>,
    description: String,
    default: Value,
    extra_schema: Value,
}

/// Reads the settings line by line, since a YAML parser drops the comments.
pub fn settings(yaml: &str) -> Vec<Setting> {
    let defaults: Value = serde_saphyr::from_str(yaml).unwrap();
    let mut settings = Vec::new();
    let mut path = Vec::new();
    let mut description = None;
    let mut extra_schema = Value::Null;
    for line in yaml.lines() {
        let text = line.trim_start();
        if let Some(words) = text.strip_prefix("# -- ") {
            description = Some(words.to_owned());
        }
        if let Some(schema) = text.strip_prefix("# schema: ") {
            extra_schema = serde_json::from_str(schema).unwrap();
        }
        if text.is_empty() || text.starts_with('#') {
            continue;
        }

        let (key, value) = text.split_once(':').unwrap();
        let depth = (line.len() - text.len()) / SPACES_PER_LEVEL;
        path.truncate(depth);
        path.push(key.to_owned());
        // A key with nothing after it opens a group of settings.
        if value.is_empty() {
            continue;
        }
        let Some(description) = description.take() else {
            panic!("{path:?} has no '# --' comment");
        };
        let pointer = format!("/{}", path.join("/"));
        settings.push(Setting {
            path: path.clone(),
            description,
            default: defaults.pointer(&pointer).unwrap().clone(),
            extra_schema: extra_schema.take(),
        });
    }
    settings
}

/// The text of values.schema.json. An unknown key is an error in it, so that a typo cannot leave a
/// safeguard off.
pub fn schema(settings: &[Setting]) -> String {
    let mut root = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        // Helm adds this to the values of a subchart.
        "properties": {"global": {}},
    });
    for setting in settings {
        let mut schema = &mut root;
        for key in &setting.path {
            schema["type"] = json!("object");
            schema["additionalProperties"] = json!(false);
            schema = &mut schema["properties"][key];
        }
        *schema = setting.extra_schema.clone();
        schema["description"] = json!(setting.description);
        schema["type"] = json!(type_name(&setting.default));
    }
    format!("{root:#}\n")
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Bool(_) => "boolean",
        Value::Number(_) => "integer",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
        Value::String(_) | Value::Null => "string",
    }
}

pub fn page(settings: &[Setting]) -> String {
    let mut page = "| Value | Default | Meaning |\n| --- | --- | --- |\n".to_owned();
    for setting in settings {
        let name = setting.path.join(".");
        let default = &setting.default;
        let meaning = &setting.description;
        page += &format!("| `{name}` | `{default}` | {meaning} |\n");
    }
    page
}
