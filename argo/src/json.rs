//! Reading and editing untyped JSON without panics.
//!
//! Workflows stay untyped so that fields we do not know survive a copy. A *pointer* is a JSON
//! pointer, such as `/metadata/name`. A *path* is a list of keys, which may hold slashes.

use serde_json::{Map, Value, json};

pub(crate) trait Json {
    /// The value at a pointer, or null.
    fn at(&self, pointer: &str) -> &Value;
    /// The string at a pointer, unless it is empty.
    fn text(&self, pointer: &str) -> Option<&str>;
    /// The items of the list at a pointer; none if it is not a list.
    fn items(&self, pointer: &str) -> &[Value];
    fn items_mut(&mut self, pointer: &str) -> &mut [Value];
    /// The first item with this `name` in the list at a pointer.
    fn item_named(&self, pointer: &str, name: &str) -> Option<&Value>;
    /// The `name` of each item of the list at a pointer.
    fn names(&self, pointer: &str) -> Vec<&str>;
    /// The field at the end of a path, added as null if need be, with the objects on the way.
    fn entry_at(&mut self, path: &[&str]) -> &mut Value;
    /// The item with this `name` in the list at a path, added if there is none.
    fn entry_named(&mut self, path: &[&str], name: &str) -> &mut Value;
    /// Sets the field at the end of a path, making the objects on the way.
    fn set(&mut self, path: &[&str], value: impl Into<Value>);
    /// Appends to the list in a field, making it if need be.
    fn push_to(&mut self, field: &str, item: Value);
    fn remove(&mut self, field: &str) -> Option<Value>;
    /// Removes items by their `name` from the list in a field, and the list if that empties it.
    fn remove_named(&mut self, field: &str, is_unwanted: impl Fn(&str) -> bool);
    /// Every string, at any depth. Keys do not count.
    fn strings(&self) -> Vec<&str>;
    /// Calls `edit` on every string, at any depth.
    fn edit_strings(&mut self, edit: &mut impl FnMut(&mut String));
}

impl Json for Value {
    fn at(&self, pointer: &str) -> &Value {
        self.pointer(pointer).unwrap_or(&Value::Null)
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        self.at(pointer).as_str().filter(|text| !text.is_empty())
    }

    fn items(&self, pointer: &str) -> &[Value] {
        match self.at(pointer) {
            Value::Array(items) => items,
            _ => &[],
        }
    }

    fn items_mut(&mut self, pointer: &str) -> &mut [Value] {
        match self.pointer_mut(pointer) {
            Some(Value::Array(items)) => items,
            _ => &mut [],
        }
    }

    fn item_named(&self, pointer: &str, name: &str) -> Option<&Value> {
        self.items(pointer).iter().find(|item| item["name"] == name)
    }

    fn names(&self, pointer: &str) -> Vec<&str> {
        self.items(pointer)
            .iter()
            .filter_map(|item| item.text("/name"))
            .collect()
    }

    fn entry_at(&mut self, path: &[&str]) -> &mut Value {
        let mut place = self;
        for key in path {
            if !place.is_object() {
                *place = Value::Object(Map::new());
            }
            place = &mut place[*key];
        }
        place
    }

    fn entry_named(&mut self, path: &[&str], name: &str) -> &mut Value {
        let list = self.entry_at(path);
        let mut items = match list.take() {
            Value::Array(items) => items,
            _ => Vec::new(),
        };
        let index = match items.iter().position(|item| item["name"] == name) {
            Some(index) => index,
            None => {
                items.push(json!({"name": name}));
                items.len() - 1
            }
        };
        *list = Value::Array(items);
        &mut list[index]
    }

    fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        *self.entry_at(path) = value.into();
    }

    fn push_to(&mut self, field: &str, item: Value) {
        match self.get_mut(field) {
            Some(Value::Array(items)) => items.push(item),
            _ => self.set(&[field], vec![item]),
        }
    }

    fn remove(&mut self, field: &str) -> Option<Value> {
        self.as_object_mut()?.remove(field)
    }

    fn remove_named(&mut self, field: &str, is_unwanted: impl Fn(&str) -> bool) {
        let Some(Value::Array(items)) = self.get_mut(field) else {
            return;
        };
        if items.is_empty() {
            return;
        }
        items.retain(|item| !item.text("/name").is_some_and(&is_unwanted));
        if items.is_empty() {
            self.remove(field);
        }
    }

    fn strings(&self) -> Vec<&str> {
        match self {
            Value::String(text) => vec![text],
            Value::Array(items) => items.iter().flat_map(Value::strings).collect(),
            Value::Object(fields) => fields.values().flat_map(Value::strings).collect(),
            _ => Vec::new(),
        }
    }

    fn edit_strings(&mut self, edit: &mut impl FnMut(&mut String)) {
        match self {
            Value::String(text) => edit(text),
            Value::Array(items) => {
                for item in items {
                    item.edit_strings(edit);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    field.edit_strings(edit);
                }
            }
            _ => {}
        }
    }
}

/// A parameter's value as Argo reads it: YAML lets people write numbers and booleans there.
pub(crate) fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// Lays `upper` over `lower` as Kubernetes would: objects by key, lists of named items by name.
pub(crate) fn overlay(lower: &mut Value, upper: &Value) {
    let all_named = |items: &[Value]| items.iter().all(|item| item.text("/name").is_some());
    match (lower, upper) {
        (_, Value::Null) => {}
        (Value::Object(lower), Value::Object(upper)) => overlay_fields(lower, upper),
        (Value::Array(lower), Value::Array(upper)) if all_named(lower) && all_named(upper) => {
            overlay_named_items(lower, upper);
        }
        (lower, upper) => *lower = upper.clone(),
    }
}

fn overlay_fields(lower: &mut Map<String, Value>, upper: &Map<String, Value>) {
    for (key, value) in upper {
        overlay(lower.entry(key).or_insert(Value::Null), value);
    }
    // A parameter has one source, so the upper one's must displace the lower one's.
    let has_value = upper.contains_key("value");
    let has_value_from = upper.contains_key("valueFrom");
    if has_value && !has_value_from {
        lower.remove("valueFrom");
    }
    if has_value_from && !has_value {
        lower.remove("value");
    }
}

fn overlay_named_items(lower: &mut Vec<Value>, upper: &[Value]) {
    for item in upper {
        match lower.iter_mut().find(|old| old["name"] == item["name"]) {
            Some(old) => overlay(old, item),
            None => lower.push(item.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlay_merges_named_items_and_replaces_other_lists() {
        let mut lower = json!({"p": [{"name": "a", "valueFrom": {}, "enum": [1]}, {"name": "b", "value": 2}], "args": [1, 2], "keep": 1});
        overlay(
            &mut lower,
            &json!({"p": [{"name": "a", "value": 1}, {"name": "c"}], "args": [3], "keep": null}),
        );
        let parameters = json!([{"name": "a", "value": 1, "enum": [1]}, {"name": "b", "value": 2}, {"name": "c"}]);
        assert_eq!(lower, json!({"p": parameters, "args": [3], "keep": 1}));
    }

    #[test]
    fn edits_accept_values_of_the_wrong_shape() {
        let mut value = json!({"a": 1, "list": "text"});
        value.set(&["a", "b"], 2);
        value.push_to("list", json!(3));
        assert_eq!(value, json!({"a": {"b": 2}, "list": [3]}));
    }
}
