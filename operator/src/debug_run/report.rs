//! Deciding a DebugRun's status from its last status, an observation and the time. No I/O.

#[cfg(test)]
mod tests;

use jiff::{SignedDuration, Timestamp};
use stepshell_access::ApiError;
use stepshell_argo::{WorkflowState, labels, pod, trouble};
use stepshell_crds::{
    ConditionType, DebugRunPhase, DebugRunSpec, DebugRunStatus, MAX_LISTED_PAUSES, PausedContainer,
    Progress, Reason, Warning, WarningReason,
};

use super::observation::{Observation, ObservedPause, Snapshot};
use crate::error::ReconcileError;

/// Pod deadlines are rounded to seconds, so a workflow can fail of old age just before its run
/// expires. A failure this close to the expiry is taken for that.
const DEADLINE_SLACK: SignedDuration = SignedDuration::from_secs(3);
/// The schema's limit on a pause's node and template. They come from annotations, which can be of
/// any length, and one that broke the schema would block every write of the status.
const MAX_ANNOTATION_CHARS: usize = 253;

/// A run's phase, and the words that go with it.
struct Summary {
    phase: DebugRunPhase,
    reason: Reason,
    message: String,
}

/// What keeps a run from going on, or us from following it, until someone acts.
enum Stall<'a> {
    /// The run's identity may not read the workflow, its pods or their logs.
    Forbidden(&'a ApiError),
    /// A step cannot start.
    Trouble(&'a Warning),
}

/// Brings a run's status in line with an observation. It fails if the workflow has been deleted.
///
/// `shell_pages` is the address under which the shell pages of the run's namespace are.
pub(super) fn update(
    status: &mut DebugRunStatus,
    spec: &DebugRunSpec,
    observation: &Observation,
    shell_pages: Option<&str>,
    now: Timestamp,
) -> Result<(), ReconcileError> {
    let stall = find_stall(observation);
    if stall.is_none() {
        status.progress.clear(ConditionType::Stalled);
    }
    if let Some(snapshot) = &observation.snapshot {
        let Some(workflow) = &snapshot.workflow else {
            return Err(workflow_deleted(status));
        };
        update_warnings(&mut status.warnings, spec, snapshot, workflow);
        if let Some(summary) = ending(status, spec, workflow, now) {
            finish(status, &summary, now);
            return Ok(());
        }
        let listed = snapshot.pauses.iter().take(MAX_LISTED_PAUSES);
        status.paused = listed.map(|pause| list_entry(pause, shell_pages)).collect();
        let summary = activity(&status.paused, snapshot.pauses.len(), workflow);
        set_phase(status, &summary, now);
    }
    if let Some(stall) = stall {
        record_stall(&mut status.progress, &stall, now);
    }
    Ok(())
}

/// Ends a run that has reached its lifetime.
pub(super) fn expire(status: &mut DebugRunStatus, now: Timestamp) {
    finish(status, &expired(), now);
}

fn find_stall(observation: &Observation) -> Option<Stall<'_>> {
    // Other errors pass by themselves, and a watch that has resumed does not say so.
    if let Some(error) = &observation.error
        && error.code == 403
    {
        return Some(Stall::Forbidden(error));
    }
    let troubles = &observation.snapshot.as_ref()?.troubles;
    let lasting = troubles.iter().find(|found| trouble::is_lasting(found));
    lasting.map(Stall::Trouble)
}

fn record_stall(progress: &mut Progress, stall: &Stall, now: Timestamp) {
    let stalled = ConditionType::Stalled;
    match stall {
        Stall::Forbidden(error) => {
            progress.set(stalled, true, Reason::Forbidden, &error.message, now);
            progress.say(&format!("cannot follow the run: {error}"));
        }
        Stall::Trouble(trouble) => {
            progress.set(stalled, true, Reason::CannotStart, &trouble.message, now);
            progress.say(&trouble.message);
        }
    }
}

fn workflow_deleted(status: &DebugRunStatus) -> ReconcileError {
    let name = status
        .workflow
        .as_ref()
        .map_or("", |workflow| &workflow.name);
    let problem = format!("workflow {name} was deleted; create a new run to start again");
    ReconcileError::Terminal(Reason::NotFound, problem)
}

/// Adds the warnings that the snapshot calls for, and drops those of troubles that have cleared.
fn update_warnings(
    warnings: &mut Vec<Warning>,
    spec: &DebugRunSpec,
    snapshot: &Snapshot,
    workflow: &WorkflowState,
) {
    if snapshot.has_handlers && spec.skips_exit_handlers() {
        let message = "the Argo controller's workflowDefaults add an exit handler or hook, which \
                       cannot be skipped; deleting the run avoids it";
        Warning::of(WarningReason::ExitHandlersRun, message).add_to(warnings);
    }
    // A trouble that has cleared must not be blamed for a later failure.
    if workflow.finished_at.is_none() {
        warnings
            .retain(|known| !trouble::is_lasting(known) || has_one_like(&snapshot.troubles, known));
    }
    for found in &snapshot.troubles {
        if !has_one_like(warnings, found) {
            found.clone().add_to(warnings);
        }
    }
}

/// Compares by reason alone, as the kubelet words the same trouble differently from try to try.
fn has_one_like(warnings: &[Warning], other: &Warning) -> bool {
    warnings
        .iter()
        .any(|warning| warning.reason == other.reason)
}

/// How the run ends, if its workflow has ended.
fn ending(
    status: &DebugRunStatus,
    spec: &DebugRunSpec,
    workflow: &WorkflowState,
    now: Timestamp,
) -> Option<Summary> {
    let expires_at = status.expires_at.as_ref();
    let is_out_of_time = expires_at.is_some_and(|expiry| now + DEADLINE_SLACK >= expiry.0);
    match workflow.phase.as_str() {
        "Succeeded" => Some(succeeded(spec)),
        "Failed" | "Error" if is_out_of_time => Some(expired()),
        "Failed" | "Error" => Some(failed(spec, cause_of_failure(&status.warnings, workflow))),
        _ => None,
    }
}

/// A step's trouble says more than Argo's own message does, so it comes first.
fn cause_of_failure<'a>(warnings: &'a [Warning], workflow: &'a WorkflowState) -> &'a str {
    match warnings.iter().find(|warning| trouble::is_one(warning)) {
        Some(trouble) => &trouble.message,
        None => &workflow.message,
    }
}

fn succeeded(spec: &DebugRunSpec) -> Summary {
    let message = if spec.only_node.is_some() {
        "the step passed. It ran alone: to run the steps after it, re-run the whole workflow"
    } else {
        "the workflow succeeded"
    };
    Summary {
        phase: DebugRunPhase::Succeeded,
        reason: Reason::Succeeded,
        message: message.to_owned(),
    }
}

fn failed(spec: &DebugRunSpec, cause: &str) -> Summary {
    let message = if spec.only_node.is_some() && cause.starts_with("child '") {
        // That child is the one step, by an id that nobody knows.
        "the step failed".to_owned()
    } else if cause.contains("workflowTemplateRef") && cause.contains("reference mode") {
        let policy =
            "Argo's templateReferencing policy forbids the copy, whose templates are inline";
        with_detail(policy, cause)
    } else {
        with_detail("the workflow failed", cause)
    };
    Summary {
        phase: DebugRunPhase::Failed,
        reason: Reason::WorkflowFailed,
        message,
    }
}

fn expired() -> Summary {
    Summary {
        phase: DebugRunPhase::Expired,
        reason: Reason::Expired,
        message: "the run reached its lifetime; set lifetimeSeconds for a longer one".to_owned(),
    }
}

/// What a run that has not ended is doing. `pause_count` includes the pauses that are not listed.
fn activity(listed: &[PausedContainer], pause_count: usize, workflow: &WorkflowState) -> Summary {
    if let Some(first) = listed.first() {
        return Summary {
            phase: DebugRunPhase::Paused,
            reason: Reason::AtBreakpoint,
            message: describe_pauses(first, pause_count),
        };
    }
    if workflow.phase == "Running" {
        return Summary {
            phase: DebugRunPhase::Running,
            reason: Reason::Running,
            message: with_detail("running", &workflow.message),
        };
    }
    Summary {
        phase: DebugRunPhase::Pending,
        reason: Reason::Waiting,
        message: with_detail("waiting for Argo to start the workflow", &workflow.message),
    }
}

fn set_phase(status: &mut DebugRunStatus, summary: &Summary, now: Timestamp) {
    status.phase = summary.phase;
    let is_paused = summary.phase == DebugRunPhase::Paused;
    let progress = &mut status.progress;
    progress.set(
        ConditionType::Paused,
        is_paused,
        summary.reason,
        &summary.message,
        now,
    );
    progress.say(&summary.message);
}

fn finish(status: &mut DebugRunStatus, summary: &Summary, now: Timestamp) {
    status.paused.clear();
    status.progress.clear(ConditionType::Stalled);
    set_phase(status, summary, now);
    status
        .progress
        .finish(summary.reason, &summary.message, now);
}

/// A pause as `status.paused` lists it.
fn list_entry(observed: &ObservedPause, shell_pages: Option<&str>) -> PausedContainer {
    let annotation = |key| -> Option<String> {
        let value = pod::annotation(&observed.pod, key)?;
        Some(value.chars().take(MAX_ANNOTATION_CHARS).collect())
    };
    let pod = pod::name(&observed.pod);
    let container = &observed.container;
    PausedContainer {
        node: annotation(labels::NODE_ID).unwrap_or_default(),
        template: annotation(labels::TEMPLATE),
        pod: pod.to_owned(),
        container: container.clone(),
        stage: observed.pause.stage,
        exit_code: observed.pause.exit_code,
        url: shell_pages.map(|pages| format!("{pages}/{pod}?container={container}")),
    }
}

/// Words such as "paused after load (exit code 3) in pod etl-1, and 2 more".
fn describe_pauses(first: &PausedContainer, count: usize) -> String {
    let stage = first.stage.to_string().to_lowercase();
    let step = first.template.as_deref().unwrap_or(&first.container);
    let mut message = format!("paused {stage} {step}");
    if let Some(code) = first.exit_code {
        message += &format!(" (exit code {code})");
    }
    message += &format!(" in pod {}", first.pod);
    if count > 1 {
        message += &format!(", and {} more", count - 1);
    }
    message
}

fn with_detail(message: &str, detail: &str) -> String {
    if detail.is_empty() {
        return message.to_owned();
    }
    format!("{message}: {detail}")
}
