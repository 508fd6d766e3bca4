//! The rewriter, through its public interface. The cluster tests show that Argo runs the result as meant.
#![cfg(test)]

mod agent;
mod breakpoints;
mod isolation;
mod only_node;
mod properties;
mod sources;

use serde::Deserialize;
use serde_json::{Value, json};
use stepshell_argo::rewrite::{Objects, Rewritten, Settings, Stop, rewrite};
use stepshell_argo::{ArgoKind, ArgoObject};

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn settings() -> Settings {
    Settings {
        name: "w-dbg-xxxxx".into(),
        requested_by: None,
        now: jiff::Timestamp::UNIX_EPOCH,
        deadline_seconds: 600,
        ttl_seconds: 60,
        agent_image: "agent".into(),
    }
}

/// `run` is a DebugRun's spec. The source is Workflow `w` unless it names another.
fn attempt(run: &str, objects: &[Value]) -> Result<Rewritten, Stop> {
    let mut run = yaml(run);
    if run
        .get("workflowTemplateRef")
        .or(run.get("cronWorkflowRef"))
        .is_none()
    {
        run["workflowRef"] = json!({"name": "w"});
    }
    let address = |object: &Value| ArgoObject {
        kind: ArgoKind::deserialize(&object["kind"]).unwrap_or(ArgoKind::Workflow),
        name: object["metadata"]["name"]
            .as_str()
            .filter(|name| !name.contains("-dbg-"))
            .unwrap_or("w")
            .to_owned(),
    };
    let objects = Objects::from_iter(
        objects
            .iter()
            .map(|object| (address(object), object.clone())),
    );
    rewrite(&serde_json::from_value(run).unwrap(), &settings(), &objects)
}

fn copy(run: &str, workflow: &str) -> Rewritten {
    attempt(run, &[yaml(workflow)]).unwrap()
}

fn refusal(run: &str, workflow: &str) -> String {
    attempt(run, &[yaml(workflow)]).unwrap_err().to_string()
}

fn reasons(copy: &Rewritten) -> Vec<&str> {
    copy.warnings
        .iter()
        .map(|warning| warning.reason.as_str())
        .collect()
}

fn template<'a>(copy: &'a Rewritten, name: &str) -> &'a Value {
    copy.workflow["spec"]["templates"]
        .as_array()
        .unwrap()
        .iter()
        .find(|template| template["name"] == name)
        .unwrap()
}
