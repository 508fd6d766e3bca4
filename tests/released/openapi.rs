//! A client written against a released OpenAPI document still works with the current one.

use serde_json::{Value, json};

use crate::fixtures::{Release, assert_caught, checkout_json, edited, items, members, yaml};
use crate::schema::{Comparison, Direction};

/// The terminal socket's messages, which no path refers to.
const SOCKET_MESSAGES: [(&str, Direction); 2] = [
    ("ClientMessage", Direction::Input),
    ("ServerMessage", Direction::Output),
];

#[test]
fn the_api_offers_all_that_it_did() {
    let current = checkout_json("docs/reference/openapi.json");
    for release in Release::all() {
        let documents = Documents {
            released: &release.document("openapi.yaml"),
            current: &current,
        };
        release.assert_unbroken(&documents.breaks());
    }
}

struct Documents<'a> {
    released: &'a Value,
    current: &'a Value,
}

impl Documents<'_> {
    fn breaks(&self) -> Vec<String> {
        let mut breaks = Vec::new();
        if self.released["servers"][0]["url"] != self.current["servers"][0]["url"] {
            breaks.push("the paths are relative to another address".to_owned());
        }
        for (path, operations) in members(&self.released["paths"]) {
            for (method, old) in members(operations) {
                let place = format!("{method} {path}");
                let Some(new) = self.current["paths"][path].get(method) else {
                    breaks.push(format!("{place}: is gone"));
                    continue;
                };
                breaks.extend(self.parameter_breaks(&place, old, new));
                breaks.extend(self.body_breaks(&place, &old["requestBody"], &new["requestBody"]));
                breaks.extend(self.answer_breaks(&place, old, new));
            }
        }
        for (name, direction) in SOCKET_MESSAGES {
            let old = &self.released["components"]["schemas"][name];
            match self.current["components"]["schemas"].get(name) {
                Some(new) => breaks.extend(self.comparison(direction).breaks(name, old, new)),
                None => breaks.push(format!("{name}: is gone")),
            }
        }
        breaks
    }

    fn comparison(&self, direction: Direction) -> Comparison<'_> {
        Comparison {
            released: self.released,
            current: self.current,
            direction,
        }
    }

    fn parameter_breaks(&self, place: &str, old: &Value, new: &Value) -> Vec<String> {
        let comparison = self.comparison(Direction::Input);
        comparison.breaks(place, &parameters_schema(old), &parameters_schema(new))
    }

    fn body_breaks(&self, place: &str, old: &Value, new: &Value) -> Vec<String> {
        let place = format!("{place} body");
        let mut breaks = self.content_breaks(&place, Direction::Input, old, new);
        if old.is_null() && new["required"] == true {
            breaks.push(format!("{place}: is newly required"));
        }
        breaks
    }

    fn answer_breaks(&self, place: &str, old: &Value, new: &Value) -> Vec<String> {
        let mut breaks = Vec::new();
        for (status, old_answer) in members(&old["responses"]) {
            let place = format!("{place} answer {status}");
            let new_answer = &new["responses"][status];
            breaks.extend(self.content_breaks(&place, Direction::Output, old_answer, new_answer));
        }
        breaks
    }

    /// Compares a request's body, or an answer, in each media type. Only JSON has fields.
    fn content_breaks(
        &self,
        place: &str,
        direction: Direction,
        old: &Value,
        new: &Value,
    ) -> Vec<String> {
        let comparison = self.comparison(direction);
        let mut breaks = Vec::new();
        for (media_type, old) in members(&old["content"]) {
            match new["content"].get(media_type) {
                None => breaks.push(format!("{place}: {media_type} is gone")),
                Some(new) if media_type == "application/json" => {
                    breaks.extend(comparison.breaks(place, &old["schema"], &new["schema"]));
                }
                Some(_) => {}
            }
        }
        breaks
    }
}

/// An operation's parameters as the schema of one object, with fields such as `query container`.
fn parameters_schema(operation: &Value) -> Value {
    let mut properties = json!({});
    let mut required = Vec::new();
    for parameter in items(&operation["parameters"]) {
        let location = parameter["in"].as_str().unwrap();
        let name = format!("{location} {}", parameter["name"].as_str().unwrap());
        properties[&name] = parameter["schema"].clone();
        // A URL cannot hold a null, so it means nothing whether the schema allows one.
        properties[&name]["nullable"] = json!(true);
        if parameter["required"] == true {
            required.push(name);
        }
    }
    json!({"properties": properties, "required": required})
}

#[test]
fn each_way_to_break_the_api_is_caught() {
    let sample = r##"
        servers: [{url: here}]
        paths:
          /pods:
            post:
              parameters: [{in: query, name: own, required: false, schema: {type: boolean}}]
              requestBody:
                content: {application/json: {schema: {properties: {image: {maxLength: 9}}}}}
              responses:
                "200": {content: {application/json: {schema: {$ref: "#/components/schemas/Pod"}}}}
            delete: {}
        components:
          schemas:
            Pod: {required: [phase], properties: {phase: {type: string}}}
            ClientMessage: {enum: [resize, ack]}
            ServerMessage: {required: [offset]}"##;
    let breaks_after = |from, to| {
        let documents = Documents {
            released: &yaml(sample),
            current: &yaml(&edited(sample, from, to)),
        };
        documents.breaks()
    };
    for (from, to, words) in [
        ("here", "there", "another address"),
        ("/pods", "/nodes", "post /pods: is gone"),
        ("delete:", "put:", "delete /pods: is gone"),
        ("name: own", "name: mine", "query own: is gone"),
        ("in: query", "in: header", "query own: is gone"),
        ("required: false", "required: true", "newly required"),
        ("boolean", "integer", "own: can no longer be boolean"),
        ("image:", "picture:", "body.image: is gone"),
        ("maxLength: 9", "maxLength: 8", "body.image: maxLength"),
        ("application/json", "text/plain", "json is gone"),
        ("{}", "{requestBody: {required: true}}", "body: is newly"),
        ("200", "201", "answer 200"),
        ("{phase:", "{state:", "200.phase: is gone"),
        ("[phase]", "[]", "no longer always there"),
        ("resize, ack", "resize", "ClientMessage"),
        ("[offset]", "[]", "ServerMessage"),
    ] {
        assert_caught(&breaks_after(from, to), words);
    }
    for (from, to) in [
        ("delete: {}", "delete: {}\n            get: {}"),
        ("[{in", "[{in: query, name: tail, schema: {}}, {in"),
        ("{phase:", "{node: {}, phase:"),
        ("resize, ack", "resize, ack, eof"),
    ] {
        assert_eq!(breaks_after(from, to), [""; 0]);
    }
}
