//! Turning what was seen into a DebugRun's status.

use jiff::{SignedDuration, Timestamp};
use stepshell_argo::{labels, pod, trouble};
use stepshell_crds::{
    ConditionType, DebugRunPhase, DebugRunSpec, DebugRunStatus, MAX_LISTED_PAUSES, PausedContainer,
    Reason, Warning,
};

use super::follow::{Seen, SeenPause};
use crate::fault::Fault;

const EXPIRED: &str = "the run reached its lifetime; set lifetimeSeconds for a longer one";
/// Pod deadlines are rounded to seconds, so the workflow can fail of old age just before the run expires.
const DEADLINE_SLACK: SignedDuration = SignedDuration::from_secs(3);

/// `shell_pages` is the address under which this namespace's shell pages are.
pub(super) fn progress(
    status: &mut DebugRunStatus,
    spec: &DebugRunSpec,
    seen: &Seen,
    shell_pages: Option<&str>,
    now: Timestamp,
) -> Result<(), Fault> {
    // Other obstacles pass by themselves, and a watch that has resumed does not say so.
    let refusal = seen
        .obstacle
        .as_ref()
        .filter(|obstacle| obstacle.code == 403);
    let lasting_trouble = seen
        .picture
        .iter()
        .flat_map(|picture| &picture.troubles)
        .find(|found| trouble::is_lasting(found));
    if refusal.is_none() && lasting_trouble.is_none() {
        status.progress.clear(ConditionType::Stalled);
    }
    if let Some(picture) = &seen.picture {
        let name = status
            .workflow
            .as_ref()
            .map(|workflow| workflow.name.clone())
            .unwrap_or_default();
        let gone = || {
            Fault::Terminal(
                Reason::NotFound,
                format!("workflow {name} was deleted; create a new run to start again"),
            )
        };
        let workflow = picture.workflow.as_ref().ok_or_else(gone)?;
        let detail = if workflow.message.is_empty() {
            String::new()
        } else {
            format!(": {}", workflow.message)
        };
        if picture.has_handlers && spec.skips_exit_handlers() {
            let message = "the Argo controller's workflowDefaults add an exit handler or hook, which cannot be skipped; deleting the run avoids it";
            Warning::new("ExitHandlersRun", message).add_to(&mut status.warnings);
        }
        // A trouble that has cleared must not be blamed for a later failure.
        if workflow.finished_at.is_none() {
            let is_present = |known: &Warning| {
                picture
                    .troubles
                    .iter()
                    .any(|found| found.reason == known.reason)
            };
            status
                .warnings
                .retain(|known| !trouble::is_lasting(known) || is_present(known));
        }
        // The kubelet words the same trouble differently from one try to the next.
        for found in &picture.troubles {
            if !status
                .warnings
                .iter()
                .any(|known| known.reason == found.reason)
            {
                found.clone().add_to(&mut status.warnings);
            }
        }
        let cause = status
            .warnings
            .iter()
            .find(|warning| trouble::is_one(warning))
            .map_or(detail.clone(), |found| format!(": {}", found.message));
        let is_out_of_time = status
            .expires_at
            .as_ref()
            .is_some_and(|expiry| now + DEADLINE_SLACK >= expiry.0);
        let ending = match workflow.phase.as_str() {
            "Failed" | "Error" if is_out_of_time => {
                Some((DebugRunPhase::Expired, Reason::Expired, EXPIRED.to_owned()))
            }
            "Succeeded" => Some((
                DebugRunPhase::Succeeded,
                Reason::Succeeded,
                success(spec).to_owned(),
            )),
            "Failed" | "Error" => Some((
                DebugRunPhase::Failed,
                Reason::WorkflowFailed,
                failure(spec, &cause),
            )),
            _ => None,
        };
        if let Some((phase, reason, message)) = ending {
            finish(status, phase, reason, &message, now);
            return Ok(());
        }
        status.paused = picture
            .pauses
            .iter()
            .take(MAX_LISTED_PAUSES)
            .map(|seen| describe(seen, shell_pages))
            .collect();
        let (phase, reason, message) = match (status.paused.first(), workflow.phase.as_str()) {
            (Some(first), _) => (
                DebugRunPhase::Paused,
                Reason::AtBreakpoint,
                summarize(first, picture.pauses.len()),
            ),
            (None, "Running") => (
                DebugRunPhase::Running,
                Reason::Running,
                format!("running{detail}"),
            ),
            (None, _) => (
                DebugRunPhase::Pending,
                Reason::Waiting,
                format!("waiting for Argo to start the workflow{detail}"),
            ),
        };
        status.phase = phase;
        status.progress.set(
            ConditionType::Paused,
            phase == DebugRunPhase::Paused,
            reason,
            &message,
            now,
        );
        status.progress.say(&message);
    }
    if let Some(found) = lasting_trouble {
        status.progress.set(
            ConditionType::Stalled,
            true,
            Reason::CannotStart,
            &found.message,
            now,
        );
        status.progress.say(&found.message);
    }
    if let Some(refusal) = refusal {
        status.progress.set(
            ConditionType::Stalled,
            true,
            Reason::Forbidden,
            &refusal.message,
            now,
        );
        status
            .progress
            .say(&format!("cannot follow the run: {refusal}"));
    }
    Ok(())
}

fn success(spec: &DebugRunSpec) -> &'static str {
    match spec.only_node {
        Some(_) => {
            "the step passed. It ran alone: to run the steps after it, re-run the whole workflow"
        }
        None => "the workflow succeeded",
    }
}

fn failure(spec: &DebugRunSpec, detail: &str) -> String {
    // That child is the step, by an id that nobody knows.
    if spec.only_node.is_some() && detail.starts_with(": child '") {
        return "the step failed".to_owned();
    }
    if detail.contains("workflowTemplateRef") && detail.contains("reference mode") {
        return format!(
            "Argo's templateReferencing policy forbids the copy, whose templates are inline{detail}"
        );
    }
    format!("the workflow failed{detail}")
}

pub(super) fn expired(status: &mut DebugRunStatus, now: Timestamp) {
    finish(
        status,
        DebugRunPhase::Expired,
        Reason::Expired,
        EXPIRED,
        now,
    );
}

fn finish(
    status: &mut DebugRunStatus,
    phase: DebugRunPhase,
    reason: Reason,
    message: &str,
    now: Timestamp,
) {
    status.phase = phase;
    status.paused.clear();
    status.progress.clear(ConditionType::Stalled);
    status
        .progress
        .set(ConditionType::Paused, false, reason, message, now);
    status.progress.finish(reason, message, now);
}

fn describe(seen: &SeenPause, shell_pages: Option<&str>) -> PausedContainer {
    // Annotations can be of any length, and one that broke the schema would block every status write.
    let annotation = |key| {
        pod::annotation(&seen.pod, key).map(|value| value.chars().take(253).collect::<String>())
    };
    let pod = pod::name(&seen.pod);
    PausedContainer {
        node: annotation(labels::NODE_ID).unwrap_or_default(),
        template: annotation(labels::TEMPLATE),
        pod: pod.to_owned(),
        container: seen.container.clone(),
        stage: seen.pause.stage,
        exit_code: seen.pause.exit_code,
        url: shell_pages.map(|pages| format!("{pages}/{pod}?container={}", seen.container)),
    }
}

fn summarize(first: &PausedContainer, count: usize) -> String {
    let stage = first.stage.to_string().to_lowercase();
    let result = first
        .exit_code
        .map(|code| format!(" (exit code {code})"))
        .unwrap_or_default();
    let others = if count > 1 {
        format!(", and {} more", count - 1)
    } else {
        String::new()
    };
    format!(
        "paused {stage} {}{result} in pod {}{others}",
        first.template.as_deref().unwrap_or(&first.container),
        first.pod
    )
}
