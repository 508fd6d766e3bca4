//! Paying in advance for the passes that go over every container.
//!
//! Each of them is linear, but may read or copy a setting of the whole workflow once per container.

use serde_json::json;
use stepshell_crds::DebugRunSpec;

use super::budget::{Budget, bytes_of};
use super::pod_patch;
use super::refusal::Refusal;
use super::source::Source;
use crate::graph::{TemplateGraph, TemplateId, main_containers};
use crate::json::Json;

/// The pauses, the agent and its installer.
const ADDED_BYTES_PER_CONTAINER: usize = 12 << 10;
/// A patch is YAML, which is slow to parse, and several passes parse it.
const STEPS_PER_PATCH_BYTE: usize = 4;

pub(super) fn pay_for_containers(
    graph: &TemplateGraph,
    source: &Source,
    run: &DebugRunSpec,
    budget: &Budget,
) -> Result<(), Refusal> {
    let from_workflow = bytes_of(graph.defaults())
        + bytes_of(&graph.spec()["retryStrategy"])
        + bytes_of(&source.workflow.status.artifact_repository_ref)
        + bytes_of(&json!(run.overrides));
    for template in graph.templates() {
        budget.reserve_in_copy(from_workflow)?;
        let containers = main_containers(graph.body(template)).len();
        let bytes = ADDED_BYTES_PER_CONTAINER + bytes_from_template(graph, template);
        budget.reserve_in_copy(containers * bytes)?;
        for patch in pod_patch::texts_for(graph, template) {
            budget.spend(containers * patch.len() * STEPS_PER_PATCH_BYTE)?;
        }
    }
    Ok(())
}

/// What the agent of each container is told about its template.
fn bytes_from_template(graph: &TemplateGraph, template: TemplateId) -> usize {
    let body = graph.body(template);
    let inputs = body.names("/inputs/parameters");
    graph.original_name(template).len()
        + inputs.into_iter().map(str::len).sum::<usize>()
        + bytes_of(body.at("/containerSet/retryStrategy"))
}
