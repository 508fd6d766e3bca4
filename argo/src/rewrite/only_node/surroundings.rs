//! What a node had around it in the original, and will not have alone. Each thing is supplied,
//! warned about or refused.

use serde_json::Value;
use stepshell_crds::{DebugRunSpec, WarningReason};

use super::chosen::OnlyNode;
use crate::graph::TemplateGraph;
use crate::json::{Json, scalar_text};
use crate::nodes::Node;
use crate::rewrite::isolate;
use crate::rewrite::messages::{Warnings, listing};
use crate::rewrite::refusal::Refusal;
use crate::rewrite::source::Source;
use crate::variables;

/// The copy is another workflow, so these have other values in it.
const OWN_VARIABLES: [&str; 7] = [
    "lastRetry",
    "node.name",
    "pod.name",
    "workflow.creationTimestamp",
    "workflow.name",
    "workflow.uid",
    "workflow.failures",
];
/// The kinds of volume whose content outlasts a workflow.
const LASTING_VOLUMES: [&str; 4] = ["persistentVolumeClaim", "nfs", "hostPath", "csi"];

/// Gives the node what it can have of its surroundings, and tells the user about the rest.
pub(super) fn restore(
    graph: &mut TemplateGraph,
    only: &OnlyNode,
    source: &Source,
    run: &DebugRunSpec,
    warnings: &mut Warnings,
) -> Result<(), Refusal> {
    refuse_collected_inputs(only)?;
    if only.node.name.contains(".onExit") {
        pin_exit_status(graph, &only.node, source)?;
    }
    pin_global_outputs(graph, source, warnings);

    let templates = graph.templates_json();
    warn_about_own_variables(&templates, &only.node, warnings);
    warn_about_empty_volumes(graph.spec(), &only.node, warnings);
    warn_about_lasting_volumes(graph.spec(), &templates, &only.node, warnings);
    warn_about_daemons(only, warnings);
    if !run.parameters.is_empty() {
        warn_about_kept_inputs(&only.node, warnings);
    }
    if !run.skips_exit_handlers() {
        warn_about_step_hooks(only, warnings);
    }
    Ok(())
}

/// Refuses a node that read an artifact which artifact GC has since deleted.
fn refuse_collected_inputs(only: &OnlyNode) -> Result<(), Refusal> {
    let deleted_keys: Vec<&str> = only
        .tree
        .iter()
        .flat_map(|node| node.outputs.items("/artifacts"))
        .filter(|output| output["deleted"] == true)
        .filter_map(isolate::key_of)
        .collect();
    let mut gone = Vec::new();
    for input in only.node.inputs.items("/artifacts") {
        if let Some(key) = isolate::key_of(input)
            && deleted_keys.iter().any(|deleted| is_within(key, deleted))
        {
            gone.extend(input.text("/name"));
        }
    }
    if gone.is_empty() {
        return Ok(());
    }
    Err(Refusal(format!(
        "artifact GC has deleted these inputs of {}: {}; re-run the whole workflow",
        only.node.display_name,
        listing(gone)
    )))
}

/// Whether a key is that of an object or a folder, or lies in that folder.
fn is_within(key: &str, outer: &str) -> bool {
    match key.strip_prefix(outer) {
        Some(rest) => rest.is_empty() || rest.starts_with('/'),
        None => false,
    }
}

/// Gives an exit handler the `workflow.status` with which the original ended.
fn pin_exit_status(graph: &mut TemplateGraph, node: &Node, source: &Source) -> Result<(), Refusal> {
    if variables::mentions(&graph.templates_json(), "workflow.failures") {
        return Err(Refusal(format!(
            "{} reads workflow.failures, which only a real exit handler has; re-run the whole \
             workflow",
            node.display_name
        )));
    }
    pin_everywhere(graph, "workflow.status", &source.workflow.state().phase);
    Ok(())
}

fn pin_global_outputs(graph: &mut TemplateGraph, source: &Source, warnings: &mut Warnings) {
    if variables::mentions(&graph.templates_json(), "workflow.outputs") {
        warnings.add(
            WarningReason::GlobalOutputs,
            "the step reads workflow.outputs. Parameters have the original's last values, which a \
             later step may have set; artifacts are missing",
        );
    }
    for output in source.workflow.status.outputs.items("/parameters") {
        if let Some(name) = output.text("/name")
            && let Some(value) = scalar_text(&output["value"])
        {
            let variable = format!("workflow.outputs.parameters.{name}");
            pin_everywhere(graph, &variable, &value);
        }
    }
}

fn pin_everywhere(graph: &mut TemplateGraph, variable: &str, value: &str) {
    for template in graph.named_templates().to_vec() {
        graph.pin_variable(template, variable, value);
    }
}

fn warn_about_own_variables(templates: &Value, node: &Node, warnings: &mut Warnings) {
    let mut read = OWN_VARIABLES.to_vec();
    read.retain(|variable| variables::mentions(templates, variable));
    if !read.is_empty() {
        warnings.add(
            WarningReason::OwnVariables,
            format!(
                "{} reads variables that have the copy's values, not the original's: {}",
                node.display_name,
                listing(read)
            ),
        );
    }
}

fn warn_about_empty_volumes(spec: &Value, node: &Node, warnings: &mut Warnings) {
    let claims = spec.items("/volumeClaimTemplates").iter();
    let names: Vec<&str> = claims
        .filter_map(|claim| claim.text("/metadata/name"))
        .collect();
    if !names.is_empty() {
        warnings.add(
            WarningReason::EmptyVolume,
            format!(
                "these volumes start empty, without what earlier steps left for {}: {}",
                node.display_name,
                listing(names)
            ),
        );
    }
}

fn warn_about_lasting_volumes(
    spec: &Value,
    templates: &Value,
    node: &Node,
    warnings: &mut Warnings,
) {
    let mut volumes: Vec<&Value> = spec.items("/volumes").iter().collect();
    for template in templates.items("") {
        volumes.extend(template.items("/volumes"));
    }
    let is_lasting = |volume: &Value| {
        LASTING_VOLUMES
            .iter()
            .any(|kind| volume.get(kind).is_some())
    };
    let templates_text = templates.to_string();
    let names: Vec<&str> = volumes
        .into_iter()
        .filter(|volume| is_lasting(volume))
        .filter_map(|volume| volume.text("/name"))
        .filter(|name| templates_text.contains(&format!(r#""name":"{name}""#)))
        .collect();
    if !names.is_empty() {
        warnings.add(
            WarningReason::SharedVolume,
            format!(
                "these volumes hold what they hold today, not what {} saw, and what it writes \
                 there is real: {}",
                node.display_name,
                listing(names)
            ),
        );
    }
}

/// Warns of each daemon whose address is in the node's inputs. Only a daemon's node has one.
fn warn_about_daemons(only: &OnlyNode, warnings: &mut Warnings) {
    let inputs = only.node.inputs["parameters"].to_string();
    for other in &only.tree {
        let is_other_daemon = !other.pod_ip.is_empty() && other.id != only.node.id;
        if is_other_daemon && inputs.contains(&other.pod_ip) {
            warnings.add(
                WarningReason::DaemonAddress,
                format!(
                    "an input of {} is the address of the original's daemon {}, which the copy \
                     does not start",
                    only.node.display_name, other.display_name
                ),
            );
        }
    }
}

fn warn_about_kept_inputs(node: &Node, warnings: &mut Warnings) {
    if !node.inputs.items("/parameters").is_empty() {
        warnings.add(
            WarningReason::InputsKept,
            format!(
                "{} keeps the inputs that it had; new parameters reach only what reads \
                 workflow.parameters itself",
                node.display_name
            ),
        );
    }
}

fn warn_about_step_hooks(only: &OnlyNode, warnings: &mut Warnings) {
    let node = &only.node;
    let is_its_hook = |other: &Node| match other.name.strip_prefix(&node.name) {
        Some(rest) => rest.starts_with(".onExit") || rest.starts_with(".hooks."),
        None => false,
    };
    // The root's hooks are the workflow's, which do run.
    let is_root = node.boundary_id().is_none();
    if !is_root && only.tree.iter().any(is_its_hook) {
        warnings.add(
            WarningReason::StepHooksSkipped,
            format!(
                "the hooks of {} belong to its caller, so only the workflow's own will run",
                node.display_name
            ),
        );
    }
}
