//! One spelling for JSON schemas. A schema allows several forms, such as null, one word of an enum
//! or an object. A form is a flat schema: at most one `type` and one `const`, and no reference,
//! union, `enum` or `nullable` at its top.

use serde_json::{Value, json};

use crate::fixtures::{items, members};

/// The keywords that `forms` spells out.
const EXPANDED: [&str; 8] = [
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
    "type",
    "enum",
    "nullable",
    "x-kubernetes-int-or-string",
];

/// The forms that `schema` allows. References are looked up in `document`.
pub fn forms(schema: &Value, document: &Value) -> Vec<Value> {
    let mut found = own_forms(schema);
    if let Some(reference) = schema["$ref"].as_str() {
        let target = document.pointer(reference.trim_start_matches('#'));
        let target = target.unwrap_or_else(|| panic!("{reference} leads nowhere"));
        found = intersect(&found, &forms(target, document));
    }
    for part in items(&schema["allOf"]) {
        found = intersect(&found, &forms(part, document));
    }
    for union in ["anyOf", "oneOf"] {
        if let Some(choices) = schema[union].as_array() {
            let choices = choices.iter().flat_map(|choice| forms(choice, document));
            found = intersect(&found, &Vec::from_iter(choices));
        }
    }
    if schema["nullable"] == true {
        found.push(json!({"type": "null"}));
    }
    found
}

fn own_forms(schema: &Value) -> Vec<Value> {
    let mut plain = json!({});
    for (keyword, value) in members(schema) {
        if !EXPANDED.contains(&keyword.as_str()) {
            plain[keyword] = value.clone();
        }
    }
    let mut found = vec![plain];

    let types = types(schema);
    if !types.is_empty() {
        let typed = types.iter().map(|name| json!({"type": name}));
        found = intersect(&found, &Vec::from_iter(typed));
    }
    if let Some(words) = schema["enum"].as_array() {
        found = intersect(&found, &Vec::from_iter(words.iter().map(constant)));
    }
    found
}

fn types(schema: &Value) -> Vec<Value> {
    if schema["x-kubernetes-int-or-string"] == true {
        return vec![json!("integer"), json!("string")];
    }
    match &schema["type"] {
        Value::Null => Vec::new(),
        Value::Array(names) => names.clone(),
        name => vec![name.clone()],
    }
}

fn constant(word: &Value) -> Value {
    match word {
        Value::Null => json!({"type": "null"}),
        Value::String(_) => json!({"type": "string", "const": word}),
        _ => json!({"const": word}),
    }
}

/// The forms that both lists allow.
fn intersect(left: &[Value], right: &[Value]) -> Vec<Value> {
    let mut both = Vec::new();
    for one in left {
        for other in right {
            if !differ(one, other, "type") && !differ(one, other, "const") {
                both.push(merge(one, other));
            }
        }
    }
    both
}

/// Whether both forms have the keyword, with different values.
pub fn differ(one: &Value, other: &Value, keyword: &str) -> bool {
    !one[keyword].is_null() && !other[keyword].is_null() && one[keyword] != other[keyword]
}

fn merge(one: &Value, other: &Value) -> Value {
    let mut merged = one.clone();
    for (keyword, value) in members(other) {
        match keyword.as_str() {
            "required" => merged[keyword] = json!([items(&one[keyword]), items(value)].concat()),
            "properties" => {
                for (name, field) in members(value) {
                    merged[keyword][name] = field.clone();
                }
            }
            _ => merged[keyword] = value.clone(),
        }
    }
    merged
}
