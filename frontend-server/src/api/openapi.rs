//! The API's OpenAPI document, from the types that the handlers use. The page's types are generated from it.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};
use stepshell_crds::DebugRunSpec;
use utoipa::PartialSchema;

use super::common::List;
use super::{access, actions, files, me, pods, records, runs, workflows};
use crate::error::HttpError;
use crate::terminal::{ClientMessage, ServerMessage};

/// An answer's optional fields are always there, as null, so what is read and what is written have schemas of their own.
struct Document {
    read: SchemaGenerator,
    written: SchemaGenerator,
    paths: Value,
}

pub fn document() -> Value {
    let settings = || {
        SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into())
    };
    let mut api = Document {
        read: settings().for_deserialize().into_generator(),
        written: settings().for_serialize().into_generator(),
        paths: json!({}),
    };
    let bytes = || json!({"application/octet-stream": {}, "application/x-tar": {}});
    let done = || json!({"application/json": {"schema": {"type": "object"}}});

    api.get::<me::Me>("/me", "The caller, and what this installation offers");
    api.get::<List<String>>("/namespaces", "The namespaces to offer the caller");
    api.get::<access::Lacking>(
        "~/access",
        "The rights that the caller lacks for each action",
    );
    api.get::<List<pods::PodSummary>>("~/pods", "Pods, newest first");
    api.get::<pods::PodDetail>(
        "~/pods/{name}",
        "A pod, with its containers, steps and pauses",
    );
    api.get::<pods::Log>("~/pods/{name}/log", "The end of a container's log");
    api.takes_query::<pods::LogQuery>("get", "~/pods/{name}/log");
    api.post::<actions::DebugBody, actions::Attached>(
        "~/pods/{name}/debug",
        "Attach a debug container, or find one",
    );
    api.post::<actions::ReleaseBody, actions::Released>("~/pods/{name}/release", "Release a pause");
    api.add(
        "get",
        "~/pods/{name}/files",
        "Download a file, or a folder as a tar archive",
        bytes(),
    );
    api.add(
        "put",
        "~/pods/{name}/files",
        "Upload a file, or a folder's content as a tar archive",
        done(),
    )["requestBody"] = json!({"content": bytes()});
    for method in ["get", "put"] {
        api.takes_query::<files::FileQuery>(method, "~/pods/{name}/files");
    }
    api.get::<List<workflows::WorkflowRow>>("~/workflows", "Workflows, newest first");
    api.get::<workflows::WorkflowDetail>("~/workflows/{name}", "A workflow, with its nodes");
    api.add(
        "get",
        "~/workflows/{name}/watch",
        "An event whenever the workflow, its pods or its run change",
        json!({"text/event-stream": {}}),
    );
    api.post::<runs::RerunBody, runs::Submitted>(
        "~/workflows/{name}/debug",
        "Re-run a workflow with a breakpoint; with dryRun, answers as preview does",
    );
    api.post::<DebugRunSpec, runs::Preview>(
        "~/preview",
        "What a DebugRun would submit, and its warnings",
    );
    api.get::<List<records::RunView>>("~/debugruns", "Debug runs, newest first");
    api.post::<DebugRunSpec, runs::Submitted>("~/debugruns", "Start a DebugRun");
    api.add(
        "delete",
        "~/debugruns/{name}",
        "Stop a run and remove its workflow",
        done(),
    );
    api.get::<List<records::SessionView>>("~/shellsessions", "Sessions, newest first");
    api.add("delete", "~/shellsessions/{name}", "End a session", done());
    api.read.subschema_for::<stepshell_access::Size>();

    let mut schemas = api.written.take_definitions(true);
    schemas.extend(api.read.take_definitions(true));
    schemas.insert("ClientMessage".to_owned(), json!(ClientMessage::schema()));
    schemas.insert("ServerMessage".to_owned(), json!(ServerMessage::schema()));
    json!({
        "openapi": "3.1.0",
        "info": {"title": "stepshell", "version": "v1", "description": "Anything but GET needs the header `X-Stepshell: 1`."},
        "servers": [{"url": "."}],
        "paths": api.paths,
        "components": {"schemas": schemas},
    })
}

impl Document {
    fn get<Answer: JsonSchema>(&mut self, path: &str, summary: &str) {
        let answer = json_of::<Answer>(&mut self.written);
        self.add("get", path, summary, answer);
    }

    fn post<Body: JsonSchema, Answer: JsonSchema>(&mut self, path: &str, summary: &str) {
        let (body, answer) = (
            json_of::<Body>(&mut self.read),
            json_of::<Answer>(&mut self.written),
        );
        self.add("post", path, summary, answer)["requestBody"] =
            json!({"required": true, "content": body});
    }

    fn add(&mut self, method: &str, path: &str, summary: &str, answer: Value) -> &mut Value {
        let error = json_of::<HttpError>(&mut self.written);
        let names = ["namespace", "name"]
            .into_iter()
            .filter(|name| expand(path).contains(&format!("{{{name}}}")));
        let parameters = Vec::from_iter(
            names.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}})),
        );
        let responses = json!({"200": {"description": "Done", "content": answer}, "default": {"description": "Refused or failed", "content": error}});
        let operation = &mut self.paths[expand(path)][method];
        *operation = json!({"summary": summary, "parameters": parameters, "responses": responses});
        operation
    }

    fn takes_query<Query: JsonSchema>(&mut self, method: &str, path: &str) {
        let schema = Query::json_schema(&mut self.read).to_value();
        let is_required = |name: &String| {
            schema["required"]
                .as_array()
                .is_some_and(|required| required.contains(&json!(name)))
        };
        let fields = schema["properties"].as_object().into_iter().flatten();
        if let Some(parameters) = self.paths[expand(path)][method]["parameters"].as_array_mut() {
            parameters.extend(fields.map(
                |(name, field)| json!({"name": name, "in": "query", "required": is_required(name), "schema": field}),
            ));
        }
    }
}

fn expand(path: &str) -> String {
    path.replace('~', "/namespaces/{namespace}")
}

fn json_of<T: JsonSchema>(generator: &mut SchemaGenerator) -> Value {
    json!({"application/json": {"schema": generator.subschema_for::<T>()}})
}
