//! Running one node again: a new entrypoint of one step, which passes the node's own inputs to the node's own template.

mod differences;
mod find;

use serde_json::{Value, json};
use stepshell_crds::DebugRunSpec;

use self::find::Address;
use super::calls::{self, Call};
use super::source::Source;
use super::{Stop, Warnings};
use crate::json::{Json, scalar_text};
use crate::{Node, variables};

const ENTRY_NAME: &str = "only-node";
/// They say where an artifact goes or came from, rather than what it is.
const NOT_FOR_ARGUMENTS: [&str; 9] = [
    "artifactGC",
    "deleted",
    "from",
    "fromExpression",
    "globalName",
    "mode",
    "path",
    "recurseMode",
    "subPath",
];

pub(super) struct OnlyNode {
    pub node: Node,
    /// Every node of the original.
    nodes: Vec<Node>,
    address: Address,
}

impl OnlyNode {
    /// Before templates are imported, so that the node's is imported too, even if its name was computed.
    pub fn enter(spec: &mut Value, source: &Source, wanted: &str) -> Result<Self, Stop> {
        let nodes = source.workflow.nodes().map_err(|why| {
            Stop::Refused(format!(
                "{why}, so a node's inputs are unknown; re-run the whole workflow"
            ))
        })?;
        let node = find::node(&nodes, wanted)?.clone();
        let address = find::address(&nodes, &node)?;
        let mut step =
            json!({"name": find::step_name(&node, &nodes), "arguments": arguments(&node)});
        match address.owner.as_ref().filter(|owner| {
            Some(*owner) != source.owner.as_ref() || calls::template_named(spec, &address.template).is_none()
        }) {
            Some(owner) => step.set(
                &["templateRef"],
                json!({"name": owner.name, "clusterScope": owner.cluster_scope, "template": address.template}),
            ),
            None => step.set(&["template"], address.template.as_str()),
        }
        let name = calls::free_name(spec, ENTRY_NAME);
        calls::add_template(spec, &name, json!({"steps": [[step]]}));
        spec.set(&["entrypoint"], name);
        Ok(Self {
            node,
            nodes,
            address,
        })
    }

    /// The pointer of the one step.
    pub fn step(spec: &Value) -> String {
        format!("{}/steps/0/0", Self::entry(spec))
    }

    fn entry(spec: &Value) -> String {
        calls::template_named(spec, spec.text("/entrypoint").unwrap_or_default())
            .unwrap_or_default()
    }

    pub fn reproduce(
        &self,
        spec: &mut Value,
        source: &Source,
        run: &DebugRunSpec,
        warnings: &mut Warnings,
    ) -> Result<(), Stop> {
        self.lift_inline_template(spec)?;
        drop_unused(spec);
        let template = Call {
            pointer: Self::step(spec),
            field: "template",
        }
        .callee(spec)
        .ok_or_else(|| self.template_is_gone())?;
        self.run_once(spec, &template);
        // An artifact with only a key belongs to the repository that the original used.
        let repository = &source.workflow.status.artifact_repository_ref;
        if repository.at("/default") != true && repository.text("/configMap").is_some() {
            spec.set(
                &["artifactRepositoryRef"],
                json!({"configMap": repository.at("/configMap"), "key": repository.at("/key")}),
            );
        }
        differences::settle(self, spec, source, run, warnings)
    }

    /// An inline template is written within its caller's, and may read the caller's inputs.
    fn lift_inline_template(&self, spec: &mut Value) -> Result<(), Stop> {
        let step = Self::step(spec);
        if self.address.inline_path.is_empty() {
            return Ok(());
        }
        let outermost = Call {
            pointer: step.clone(),
            field: "template",
        }
        .callee(spec)
        .ok_or_else(|| self.template_is_gone())?;
        let mut template = spec.at(&outermost).clone();
        for (caller, step_name) in &self.address.inline_path {
            let holder = calls::steps_of(&json!({"t": template}), "/t")
                .into_iter()
                .map(|step| template.at(&step[2..]))
                .find(|step| step.at("/name") == step_name);
            let mut inline = holder
                .and_then(|step| step.get("inline"))
                .cloned()
                .ok_or_else(|| self.template_is_gone())?;
            for input in caller.inputs.items("/parameters") {
                if let (Some(name), Some(value)) =
                    (input.text("/name"), scalar_text(input.at("/value")))
                {
                    variables::pin(&mut inline, &format!("inputs.parameters.{name}"), &value);
                }
            }
            template = inline;
        }
        let is_leaf = calls::steps_of(&json!({"t": template}), "/t").is_empty();
        if let Some(variable) = ["item", "steps", "tasks"]
            .into_iter()
            .find(|variable| is_leaf && variables::mentions(&template, variable))
        {
            let name = &self.node.display_name;
            return Err(Stop::Refused(format!(
                "the inline template of {name} reads {{{{{variable}}}}} from its caller, and Argo keeps no record of the value; re-run the whole workflow"
            )));
        }
        if let Some(step) = spec.pointer_mut(&step) {
            step.remove("template");
            step.set(&["inline"], template);
        }
        Ok(())
    }

    /// A limit of 0 is written out, as defaults would replace a strategy that was removed.
    fn run_once(&self, spec: &mut Value, template: &str) {
        let has_strategy = |holder: &str| spec.at(holder).at("/retryStrategy").is_object();
        let retries_all = has_strategy(calls::ROOT) || has_strategy("/templateDefaults");
        let retries = retries_all || has_strategy(template);
        // A strategy for every template would retry the new entrypoint too.
        let entry = Self::entry(spec);
        if let Some(entry) = spec.pointer_mut(&entry).filter(|_| retries_all) {
            entry.set(&["retryStrategy"], json!({"limit": "0"}));
        }
        let Some(template) = spec.pointer_mut(template) else {
            return;
        };
        if retries {
            template.set(&["retryStrategy"], json!({"limit": "0"}));
            variables::pin(
                template,
                "retries",
                &find::attempt(&self.node, &self.nodes).to_string(),
            );
        }
        template
            .get_mut("containerSet")
            .map(|set| set.remove("retryStrategy"));
    }

    fn template_is_gone(&self) -> Stop {
        Stop::Refused(format!(
            "the template of node {} is no longer in the workflow; re-run the whole workflow",
            self.node.display_name
        ))
    }
}

fn arguments(node: &Node) -> Value {
    let given = node
        .inputs
        .items("/parameters")
        .iter()
        .filter(|input| !input.at("/value").is_null());
    let parameters: Vec<Value> = given
        .map(|input| json!({"name": input.at("/name"), "value": input.at("/value")}))
        .collect();
    let mut artifacts = node.inputs.items("/artifacts").to_vec();
    for fields in artifacts.iter_mut().filter_map(Value::as_object_mut) {
        fields.retain(|field, _| !NOT_FOR_ARGUMENTS.contains(&field.as_str()));
    }
    // An optional artifact that was not supplied has no location.
    artifacts.retain(|artifact| {
        artifact
            .as_object()
            .into_iter()
            .flatten()
            .any(|(field, value)| field != "archive" && value.is_object())
    });
    json!({"parameters": parameters, "artifacts": artifacts})
}

/// Argo checks every template and provisions every claim, used or not.
fn drop_unused(spec: &mut Value) {
    let live: Vec<String> = calls::live_sites(spec)
        .into_iter()
        .map(|site| site.pointer)
        .collect();
    let templates = spec
        .items("/templates")
        .iter()
        .enumerate()
        .filter(|(index, _)| live.contains(&format!("/templates/{index}")));
    let templates: Vec<Value> = templates.map(|(_, template)| template.clone()).collect();
    spec.set(&["templates"], templates);
    let users = ["/templates", "/templateDefaults", "/podSpecPatch"]
        .map(|field| spec.at(field).to_string())
        .concat();
    if let Some(Value::Array(claims)) = spec.get_mut("volumeClaimTemplates") {
        claims.retain(|claim| {
            claim
                .text("/metadata/name")
                .is_none_or(|name| users.contains(name))
        });
    }
}
