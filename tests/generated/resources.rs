//! The reference page of our kinds, from their schemas.

use serde_json::{Value, json};

pub fn page() -> String {
    let mut page = String::new();
    for definition in stepshell_crds::definitions() {
        let schema = json!(definition.spec.versions[0].schema)["openAPIV3Schema"].take();
        page += &format!(
            "## {}\n\n{}\n",
            definition.spec.names.kind,
            schema["description"].as_str().unwrap()
        );
        for part in ["spec", "status"] {
            page += "\n| Field | Type | Meaning |\n| --- | --- | --- |\n";
            rows(&mut page, part, &schema["properties"][part]);
        }
        page += "\n";
    }
    page.trim_end().to_owned() + "\n"
}

fn rows(page: &mut String, path: &str, schema: &Value) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let (brackets, item) = field.get("items").map_or(("", field), |item| ("[]", item));
        let path = format!("{path}.{name}{brackets}");
        let choices = item["enum"]
            .as_array()
            .map(|all| Vec::from_iter(all.iter().filter_map(Value::as_str)).join(", "));
        let mut kind = choices.unwrap_or_else(|| item["type"].as_str().unwrap_or("any").to_owned());
        if schema["required"]
            .as_array()
            .is_some_and(|required| required.contains(&json!(name)))
        {
            kind += ", required";
        }
        let meaning = field["description"]
            .as_str()
            .unwrap_or_else(|| panic!("{path} has no description"));
        *page += &format!("| `{path}` | {kind} | {} |\n", meaning.replace('\n', " "));
        // Kubernetes documents its own types.
        if name != "valueFrom" {
            rows(page, &path, item);
        }
    }
}
