//! Editing untyped JSON without panics. Workflows stay untyped so that fields we do not know survive a copy.

use serde_json::{Map, Value};

pub(crate) trait Json {
    /// The value at a JSON pointer, or null.
    fn at(&self, pointer: &str) -> &Value;
    fn text(&self, pointer: &str) -> Option<&str>;
    /// The items of the list at a pointer; none if it is not a list.
    fn items(&self, pointer: &str) -> &[Value];
    fn items_mut(&mut self, pointer: &str) -> &mut [Value];
    /// Sets a field at the end of a path of keys, making the objects on the way.
    fn set(&mut self, path: &[&str], value: impl Into<Value>);
    /// Appends to the list in a field, making it if need be.
    fn push_to(&mut self, field: &str, item: Value);
    fn remove(&mut self, field: &str) -> Option<Value>;
    /// The item with this `name` in the list at a path of keys, added if there is none.
    fn entry_named(&mut self, path: &[&str], name: &str) -> &mut Value;
    /// The `name` of each item of the list at a pointer.
    fn names(&self, pointer: &str) -> Vec<&str>;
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
        self.at(pointer).as_array().map_or(&[], Vec::as_slice)
    }

    fn items_mut(&mut self, pointer: &str) -> &mut [Value] {
        self.pointer_mut(pointer)
            .and_then(Value::as_array_mut)
            .map_or(&mut [], Vec::as_mut_slice)
    }

    fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        let mut place = self;
        for key in path {
            if !place.is_object() {
                *place = Value::Object(Map::new());
            }
            place = &mut place[*key];
        }
        *place = value.into();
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

    fn entry_named(&mut self, path: &[&str], name: &str) -> &mut Value {
        let pointer = format!("/{}", path.join("/"));
        let index = self
            .items(&pointer)
            .iter()
            .position(|item| item.at("/name") == name)
            .unwrap_or_else(|| {
                let items = [self.items(&pointer), &[serde_json::json!({"name": name})]].concat();
                let last = items.len() - 1;
                self.set(path, items);
                last
            });
        &mut self.items_mut(&pointer)[index]
    }

    fn names(&self, pointer: &str) -> Vec<&str> {
        self.items(pointer)
            .iter()
            .filter_map(|item| item.text("/name"))
            .collect()
    }

    fn edit_strings(&mut self, edit: &mut impl FnMut(&mut String)) {
        match self {
            Value::String(text) => edit(text),
            Value::Array(items) => items.iter_mut().for_each(|item| item.edit_strings(edit)),
            Value::Object(fields) => fields
                .values_mut()
                .for_each(|field| field.edit_strings(edit)),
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
        (Value::Object(lower), Value::Object(upper)) => {
            for (key, value) in upper {
                overlay(lower.entry(key).or_insert(Value::Null), value);
            }
            // A parameter has one source, so the upper one's must displace the lower one's.
            if upper.contains_key("value") != upper.contains_key("valueFrom") {
                lower.retain(|key, _| {
                    upper.contains_key(key) || !["value", "valueFrom"].contains(&key.as_str())
                });
            }
        }
        (Value::Array(lower), Value::Array(upper)) if all_named(lower) && all_named(upper) => {
            for item in upper {
                match lower
                    .iter_mut()
                    .find(|existing| existing.at("/name") == item.at("/name"))
                {
                    Some(existing) => overlay(existing, item),
                    None => lower.push(item.clone()),
                }
            }
        }
        (lower, upper) => *lower = upper.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
