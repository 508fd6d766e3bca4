//! The chart's schema and its reference page, from the comments in values.yaml.

use serde_json::{Value, json};

pub struct Setting {
    path: Vec<String>,
    description: String,
    default: Value,
    more_schema: Value,
}

pub fn settings(yaml: &str) -> Vec<Setting> {
    let defaults: Value = serde_saphyr::from_str(yaml).unwrap();
    let (mut settings, mut path, mut description, mut more_schema) =
        (Vec::new(), Vec::new(), None, Value::Null);
    for line in yaml.lines().filter(|line| !line.is_empty()) {
        let text = line.trim_start();
        if let Some(words) = text.strip_prefix("# -- ") {
            description = Some(words.to_owned());
        } else if let Some(schema) = text.strip_prefix("# schema: ") {
            more_schema = serde_json::from_str(schema).unwrap();
        } else if !text.starts_with('#') {
            let (key, value) = text.split_once(':').unwrap();
            path.truncate((line.len() - text.len()) / 2);
            path.push(key.to_owned());
            if !value.is_empty() {
                let description = description
                    .take()
                    .unwrap_or_else(|| panic!("{path:?} has no '# --' comment"));
                let default = path
                    .iter()
                    .fold(&defaults, |value, key| &value[key])
                    .clone();
                settings.push(Setting {
                    path: path.clone(),
                    description,
                    default,
                    more_schema: more_schema.take(),
                });
            }
        }
    }
    settings
}

/// An unknown key is an error, so that a typo cannot leave a safeguard off.
pub fn schema(settings: &[Setting]) -> String {
    // Helm adds `global` to the values of a subchart.
    let mut root =
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"global": {}}});
    for setting in settings {
        let mut place = &mut root;
        for key in &setting.path {
            (place["type"], place["additionalProperties"]) = (json!("object"), json!(false));
            place = &mut place["properties"][key];
        }
        *place = setting.more_schema.clone();
        place["description"] = json!(setting.description);
        place["type"] = json!(match setting.default {
            Value::Bool(_) => "boolean",
            Value::Number(_) => "integer",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
            _ => "string",
        });
    }
    format!("{root:#}\n")
}

pub fn page(settings: &[Setting]) -> String {
    let row = |setting: &Setting| {
        format!(
            "| `{}` | `{}` | {} |\n",
            setting.path.join("."),
            setting.default,
            setting.description
        )
    };
    format!(
        "| Value | Default | Meaning |\n| --- | --- | --- |\n{}",
        String::from_iter(settings.iter().map(row))
    )
}
