//! What a node had that it will not have alone. Each is supplied, warned about or refused.

use serde_json::Value;
use stepshell_crds::DebugRunSpec;

use super::OnlyNode;
use crate::json::{Json, scalar_text};
use crate::rewrite::source::Source;
use crate::rewrite::{Stop, Warnings, isolate, listing};
use crate::variables;

/// The copy is another workflow, so these have other values in it.
const OWN_VALUES: [&str; 7] = [
    "lastRetry",
    "node.name",
    "pod.name",
    "workflow.creationTimestamp",
    "workflow.name",
    "workflow.uid",
    "workflow.failures",
];

pub(super) fn settle(
    only: &OnlyNode,
    spec: &mut Value,
    source: &Source,
    run: &DebugRunSpec,
    warnings: &mut Warnings,
) -> Result<(), Stop> {
    refuse_collected_inputs(only)?;
    let name = &only.node.display_name;
    let is_exit_handler = only.node.name.contains(".onExit");
    if let Some(templates) = spec.get_mut("templates") {
        if is_exit_handler && variables::mentions(templates, "workflow.failures") {
            return Err(Stop::Refused(format!(
                "{name} reads workflow.failures, which only a real exit handler has; re-run the whole workflow"
            )));
        }
        if is_exit_handler {
            variables::pin(templates, "workflow.status", &source.workflow.state().phase);
        }
        pin_global_outputs(templates, source, warnings);
    }
    let differing: Vec<&str> = OWN_VALUES
        .into_iter()
        .filter(|variable| variables::mentions(spec.at("/templates"), variable))
        .collect();
    if !differing.is_empty() {
        warnings.add(
            "OwnVariables",
            format!(
                "{name} reads variables that have the copy's values, not the original's: {}",
                listing(differing)
            ),
        );
    }
    warn_about_volumes(spec, name, warnings);
    let inputs = only.node.inputs.at("/parameters").to_string();
    for daemon in only.nodes.iter().filter(|other| {
        !other.pod_ip.is_empty() && other.id != only.node.id && inputs.contains(&other.pod_ip)
    }) {
        warnings.add(
            "DaemonAddress",
            format!(
                "an input of {name} is the address of the original's daemon {}, which the copy does not start",
                daemon.display_name
            ),
        );
    }
    if !run.parameters.is_empty() && !only.node.inputs.items("/parameters").is_empty() {
        warnings.add(
            "InputsKept",
            format!(
                "{name} keeps the inputs that it had; new parameters reach only what reads workflow.parameters itself"
            ),
        );
    }
    let had_own_hooks = only.nodes.iter().any(|other| {
        [".onExit", ".hooks."]
            .iter()
            .any(|kind| other.name.starts_with(&format!("{}{kind}", only.node.name)))
    });
    if had_own_hooks && !only.node.boundary_id.is_empty() && !run.skips_exit_handlers() {
        warnings.add(
            "StepHooksSkipped",
            format!(
                "the hooks of {name} belong to its caller, so only the workflow's own will run"
            ),
        );
    }
    Ok(())
}

fn refuse_collected_inputs(only: &OnlyNode) -> Result<(), Stop> {
    let outputs = only
        .nodes
        .iter()
        .flat_map(|node| node.outputs.items("/artifacts"));
    let collected: Vec<&str> = outputs
        .filter(|output| output.at("/deleted") == true)
        .filter_map(isolate::key_of)
        .collect();
    let is_collected = |input: &&Value| {
        isolate::key_of(input).is_some_and(|key| {
            collected
                .iter()
                .any(|gone| key == *gone || key.starts_with(&format!("{gone}/")))
        })
    };
    let gone: Vec<&str> = only
        .node
        .inputs
        .items("/artifacts")
        .iter()
        .filter(is_collected)
        .filter_map(|input| input.text("/name"))
        .collect();
    if gone.is_empty() {
        return Ok(());
    }
    Err(Stop::Refused(format!(
        "artifact GC has deleted these inputs of {}: {}; re-run the whole workflow",
        only.node.display_name,
        listing(gone)
    )))
}

fn pin_global_outputs(templates: &mut Value, source: &Source, warnings: &mut Warnings) {
    let before = templates.clone();
    for output in source.workflow.status.outputs.items("/parameters") {
        if let (Some(name), Some(value)) = (output.text("/name"), scalar_text(output.at("/value")))
        {
            variables::pin(
                templates,
                &format!("workflow.outputs.parameters.{name}"),
                &value,
            );
        }
    }
    if variables::mentions(&before, "workflow.outputs") {
        warnings.add("GlobalOutputs", "the step reads workflow.outputs. Parameters have the original's last values, which a later step may have set; artifacts are missing");
    }
}

fn warn_about_volumes(spec: &Value, name: &str, warnings: &mut Warnings) {
    let fresh: Vec<&str> = spec
        .items("/volumeClaimTemplates")
        .iter()
        .filter_map(|claim| claim.text("/metadata/name"))
        .collect();
    if !fresh.is_empty() {
        warnings.add(
            "EmptyVolume",
            format!(
                "these volumes start empty, without what earlier steps left for {name}: {}",
                listing(fresh)
            ),
        );
    }
    let templates = spec.at("/templates").to_string();
    let volumes = spec.items("/volumes").iter().chain(
        spec.items("/templates")
            .iter()
            .flat_map(|template| template.items("/volumes")),
    );
    let lasting = volumes.filter(|volume| {
        ["persistentVolumeClaim", "nfs", "hostPath", "csi"]
            .iter()
            .any(|kind| volume.get(kind).is_some())
    });
    let shared: Vec<&str> = lasting
        .filter_map(|volume| volume.text("/name"))
        .filter(|volume| templates.contains(&format!(r#""name":"{volume}""#)))
        .collect();
    if !shared.is_empty() {
        warnings.add(
            "SharedVolume",
            format!(
                "these volumes hold what they hold today, not what {name} saw, and what it writes there is real: {}",
                listing(shared)
            ),
        );
    }
}
