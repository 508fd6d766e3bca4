//! Compares a released JSON schema with the current one by meaning, for the CRDs, the OpenAPI
//! document and the chart's values. Both are first reduced to forms, so spelling does not matter.

mod forms;

use serde_json::Value;

use self::forms::{differ, forms};
use crate::fixtures::{items, members};

const UPPER_BOUNDS: [&str; 5] = [
    "maximum",
    "exclusiveMaximum",
    "maxLength",
    "maxItems",
    "maxProperties",
];
const LOWER_BOUNDS: [&str; 5] = [
    "minimum",
    "exclusiveMinimum",
    "minLength",
    "minItems",
    "minProperties",
];
/// Restrictions that have no order, so each may only stay as it is or go.
const RESTRICTIONS: [&str; 6] = [
    "pattern",
    "multipleOf",
    "uniqueItems",
    "not",
    "x-kubernetes-list-type",
    "x-kubernetes-list-map-keys",
];

/// Which way the described values travel.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// Others write them, so all that was accepted must still be.
    Input,
    /// Others read them, so all that was promised must still be there. Enums may gain words.
    Output,
}

/// Two documents in which schemas are compared, and in which their references are looked up.
pub struct Comparison<'a> {
    pub released: &'a Value,
    pub current: &'a Value,
    pub direction: Direction,
}

impl Comparison<'_> {
    /// What stops working when schema `old` becomes `new`. Each break starts with its `place`.
    pub fn breaks(&self, place: &str, old: &Value, new: &Value) -> Vec<String> {
        let old_forms = forms(old, self.released);
        let new_forms = forms(new, self.current);
        let mut breaks = Vec::new();
        for old_form in &old_forms {
            breaks.extend(self.breaks_of_closest(place, old_form, &new_forms));
        }
        if self.direction == Direction::Output {
            for new_form in &new_forms {
                if !old_forms.iter().any(|old| has_type_of(old, new_form)) {
                    breaks.push(format!("{place}: may now be {}", describe(new_form)));
                }
            }
        }
        breaks.dedup();
        breaks
    }

    /// Compares an old form with whichever new form breaks the least of it.
    fn breaks_of_closest(&self, place: &str, old: &Value, new_forms: &[Value]) -> Vec<String> {
        let closest = new_forms
            .iter()
            .filter(|new| self.can_stand_for(old, new))
            .map(|new| self.breaks_of_form(place, old, new))
            .min_by_key(Vec::len);
        match closest {
            Some(breaks) => breaks,
            // A reader loses nothing when a value is always there.
            None if self.direction == Direction::Output && old["type"] == "null" => Vec::new(),
            None => vec![format!("{place}: can no longer be {}", describe(old))],
        }
    }

    fn can_stand_for(&self, old: &Value, new: &Value) -> bool {
        match self.direction {
            Direction::Input => {
                has_type_of(new, old) && (new["const"].is_null() || new["const"] == old["const"])
            }
            Direction::Output => has_type_of(old, new) && !differ(old, new, "const"),
        }
    }

    fn breaks_of_form(&self, place: &str, old: &Value, new: &Value) -> Vec<String> {
        if old["type"] == "null" {
            return Vec::new();
        }
        let own = match self.direction {
            Direction::Input => narrowings(old, new),
            Direction::Output => lost_promises(old, new),
        };
        let mut breaks = Vec::from_iter(own.iter().map(|what| format!("{place}: {what}")));
        for (name, old_field) in members(&old["properties"]) {
            let place = format!("{place}.{name}");
            match new["properties"].get(name) {
                Some(new_field) => breaks.extend(self.breaks(&place, old_field, new_field)),
                None => breaks.push(format!("{place}: is gone")),
            }
        }
        for keyword in ["items", "additionalProperties"] {
            if old[keyword].is_object() || new[keyword].is_object() {
                breaks.extend(self.breaks(&format!("{place}[]"), &old[keyword], &new[keyword]));
            }
        }
        breaks
    }
}

/// Whether every value of `narrow`'s type has `wide`'s type too. No type means any.
fn has_type_of(wide: &Value, narrow: &Value) -> bool {
    wide["type"].is_null()
        || wide["type"] == narrow["type"]
        || (wide["type"] == "number" && narrow["type"] == "integer")
}

fn describe(form: &Value) -> String {
    match form.get("const") {
        Some(word) => word.to_string(),
        None => form["type"].as_str().unwrap_or("anything").to_owned(),
    }
}

/// The ways in which form `new` refuses what `old` accepted, its fields' own schemas aside.
fn narrowings(old: &Value, new: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for keyword in UPPER_BOUNDS {
        if bound(new, keyword, f64::INFINITY) < bound(old, keyword, f64::INFINITY) {
            found.push(format!("{keyword} fell to {}", new[keyword]));
        }
    }
    for keyword in LOWER_BOUNDS {
        if bound(new, keyword, f64::NEG_INFINITY) > bound(old, keyword, f64::NEG_INFINITY) {
            found.push(format!("{keyword} rose to {}", new[keyword]));
        }
    }
    for keyword in RESTRICTIONS {
        if !new[keyword].is_null() && new[keyword] != old[keyword] {
            found.push(format!("{keyword} became {}", new[keyword]));
        }
    }
    if narrows_format(old, new) {
        found.push(format!("format became {}", new["format"]));
    }
    if differ(old, new, "default") {
        found.push(format!("default became {}", new["default"]));
    }
    for name in items(&new["required"]) {
        if !items(&old["required"]).contains(name) {
            found.push(format!("{name} is newly required"));
        }
    }
    if new["additionalProperties"] == false && old["additionalProperties"] != false {
        found.push("other fields are newly refused".to_owned());
    }
    found.extend(new_rules(old, new));
    found
}

fn bound(form: &Value, keyword: &str, unbounded: f64) -> f64 {
    form[keyword].as_f64().unwrap_or(unbounded)
}

fn narrows_format(old: &Value, new: &Value) -> bool {
    let Some(new_format) = new["format"].as_str() else {
        return false;
    };
    let old_format = old["format"].as_str().unwrap_or_default();
    // utoipa calls an unsigned integer by a signed format, and gives it a minimum.
    let holds_as_much = match new_format {
        "int64" => old["type"] == "integer",
        "int32" => ["uint8", "uint16", "uint32"].contains(&old_format),
        _ => false,
    };
    new_format != old_format && !holds_as_much
}

/// CEL rules that were added or changed. One that names a new field is taken to be about that field.
fn new_rules(old: &Value, new: &Value) -> Vec<String> {
    let mut new_fields = Vec::new();
    for (name, _) in members(&new["properties"]) {
        if old["properties"].get(name).is_none() {
            new_fields.push(format!("self.{name}"));
        }
    }
    let old_rules = items(&old["x-kubernetes-validations"]);
    let mut found = Vec::new();
    for validation in items(&new["x-kubernetes-validations"]) {
        let rule = validation["rule"].as_str().unwrap();
        let is_old = old_rules.iter().any(|old| old["rule"] == rule);
        if !is_old && !new_fields.iter().any(|field| rule.contains(field)) {
            found.push(format!("has a new rule on old fields: {rule}"));
        }
    }
    found
}

/// What a reader could count on in form `old` and cannot in `new`, its fields' own schemas aside.
fn lost_promises(old: &Value, new: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for name in items(&old["required"]) {
        if !items(&new["required"]).contains(name) {
            found.push(format!("{name} is no longer always there"));
        }
    }
    if old["format"] == "date-time" && new["format"] != "date-time" {
        found.push("is no longer a time".to_owned());
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{assert_caught, yaml};

    const SHARED: &str = "
        word: {type: string, enum: [a, b]}
        size: {type: object, required: [cols], properties: {cols: {type: integer}}}";

    /// Compares the schemas of a row, `OLD => NEW`.
    fn compare(direction: Direction, row: &str) -> Vec<String> {
        let document = yaml(SHARED);
        let comparison = Comparison {
            released: &document,
            current: &document,
            direction,
        };
        let (old, new) = row.split_once(" => ").unwrap();
        comparison.breaks("x", &yaml(old), &yaml(new))
    }

    fn rows(table: &str) -> impl Iterator<Item = &str> {
        table.trim().lines().map(str::trim)
    }

    /// Each row is `OLD => NEW | WORDS OF THE BREAK`.
    fn assert_all_caught(direction: Direction, table: &str) {
        for row in rows(table) {
            let (schemas, words) = row.split_once(" | ").unwrap();
            assert_caught(&compare(direction, schemas), words);
        }
    }

    fn assert_all_pass(direction: Direction, table: &str) {
        for row in rows(table) {
            assert_eq!(compare(direction, row), [""; 0], "{row}");
        }
    }

    #[test]
    fn each_way_to_narrow_an_input_is_caught() {
        let table = r##"
            {properties: {a: {}}} => {properties: {b: {}}} | x.a: is gone
            {type: string} => {type: integer} | can no longer be string
            {} => {type: string} | can no longer be anything
            {type: string, nullable: true} => {type: string} | can no longer be null
            {x-kubernetes-int-or-string: true} => {type: string} | can no longer be integer
            {$ref: "#/word"} => {type: string, enum: [a]} | can no longer be "b"
            {type: string} => {$ref: "#/word"} | can no longer be string
            {maxLength: 9} => {maxLength: 8} | maxLength fell
            {} => {maxItems: 8} | maxItems fell
            {minimum: 0} => {minimum: 1} | minimum rose
            {pattern: a} => {pattern: b} | pattern became
            {type: integer, format: int64} => {type: integer, format: int32} | format became
            {default: 1} => {default: 2} | default became
            {required: [a]} => {required: [a, b]} | "b" is newly required
            {} => {additionalProperties: false} | newly refused
            {items: {maxLength: 9}} => {items: {maxLength: 8}} | x[]: maxLength fell
            {additionalProperties: {}} => {additionalProperties: {type: string}} | x[]: can no longer
            {} => {x-kubernetes-validations: [{rule: self.a > 1}]} | new rule"##;
        assert_all_caught(Direction::Input, table);
    }

    #[test]
    fn each_way_to_weaken_an_output_is_caught() {
        let table = r##"
            {properties: {a: {}}} => {properties: {}} | x.a: is gone
            {required: [a]} => {} | "a" is no longer always there
            {type: string} => {type: [string, "null"]} | may now be null
            {type: string} => {type: integer} | may now be integer
            {type: string} => {} | may now be anything
            {$ref: "#/word"} => {type: string, enum: [a, c]} | can no longer be "b"
            {format: date-time} => {} | no longer a time
            {items: {$ref: "#/size"}} => {items: {type: object}} | x[].cols: is gone"##;
        assert_all_caught(Direction::Output, table);
    }

    #[test]
    fn additions_pass() {
        let inputs = r##"
            {properties: {a: {}}} => {properties: {a: {}, b: {required: [c]}}}
            {$ref: "#/word"} => {type: string, enum: [a, b, c]}
            {type: integer, format: int32} => {type: [integer, string], format: int64}
            {maxLength: 8, minLength: 1, pattern: a, required: [a]} => {maxLength: 9}
            {} => {properties: {b: {}}, x-kubernetes-validations: [{rule: self.b > 1}]}"##;
        assert_all_pass(Direction::Input, inputs);
        let outputs = r##"
            {properties: {a: {}}} => {properties: {a: {}, b: {}}, required: [a, b]}
            {$ref: "#/word"} => {type: string, enum: [a, b, c]}
            {type: [string, "null"]} => {$ref: "#/word"}
            {} => {type: object}"##;
        assert_all_pass(Direction::Output, outputs);
    }

    #[test]
    fn spelling_does_not_matter() {
        let table = r##"
            {type: string, nullable: true} => {type: [string, "null"]}
            {anyOf: [{$ref: "#/word"}, {type: "null"}]} => {oneOf: [{type: "null"}, {$ref: "#/word"}]}
            {type: string, enum: [a, b, null], nullable: true} => {enum: [b, a, null]}
            {oneOf: [{type: string, const: a}, {type: string, enum: [b]}]} => {$ref: "#/word"}
            {x-kubernetes-int-or-string: true} => {oneOf: [{type: string}, {type: integer}]}
            {$ref: "#/size", required: [a]} => {allOf: [{required: [a]}, {$ref: "#/size"}]}
            {type: integer, format: uint16} => {type: integer, format: int32}"##;
        assert_all_pass(Direction::Input, table);
        assert_all_pass(Direction::Output, table);
    }
}
