//! Starting a DebugRun, and telling how it goes.

use std::pin::pin;

use anyhow::bail;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube_runtime::WatchStreamExt;
use kube_runtime::watcher::{Config, watcher};
use stepshell_access::{fresh_name, within_deadline};
use stepshell_argo::step::{self, PodStage};
use stepshell_argo::{labels, rewrite};
use stepshell_crds::{
    ConditionType, DebugRun, DebugRunPhase, DebugRunSpec, PausedContainer, Reason, RequestStatus,
    Stage,
};

use super::cluster::Cluster;
use super::say;

/// Returns once the workflow is submitted.
pub(super) async fn start(
    cluster: &Cluster,
    name: Option<String>,
    mut spec: DebugRunSpec,
) -> anyhow::Result<DebugRun> {
    spec.requester = Some(cluster.user.identity().to_requester());
    let name = name.unwrap_or(fresh_name(&rewrite::source_of(&spec)?.name));
    let run = cluster.submit(&DebugRun::new(&name, spec)).await?;
    for warning in run.status.iter().flat_map(|status| &status.warnings) {
        say(&format!("warning: {}", warning.message));
    }
    Ok(run)
}

/// The run's name, if the target is `debugrun/NAME`.
pub(super) fn name_in(target: &str) -> Option<&str> {
    target
        .split_once('/')
        .filter(|(kind, _)| kind.to_lowercase().starts_with("debugrun"))
        .map(|(_, name)| name)
}

/// The run's pauses in that container and at that stage, where those are given. There is at least one.
pub(super) async fn pauses(
    cluster: &Cluster,
    name: &str,
    container: Option<&str>,
    stage: Option<Stage>,
) -> anyhow::Result<Vec<PausedContainer>> {
    let wanted = |pause: &PausedContainer| {
        container.is_none_or(|container| pause.container == container)
            && stage.is_none_or(|stage| pause.stage == stage)
    };
    let run = within_deadline(cluster.user.api::<DebugRun>(&cluster.namespace).get(name)).await?;
    let status = run.status.unwrap_or_default();
    let pauses = Vec::from_iter(status.paused.into_iter().filter(wanted));
    if pauses.is_empty() {
        bail!(
            "debugrun/{name} has no such pause now; its status is: {}",
            status.progress.message.unwrap_or_default()
        );
    }
    Ok(pauses)
}

/// Tells of its progress, until it ends, is stuck, or comes to a pause that is `wanted`.
pub(super) async fn follow(
    cluster: &Cluster,
    run: &DebugRun,
    wanted: impl Fn(&PausedContainer) -> bool,
) -> anyhow::Result<DebugRun> {
    let mut told = run
        .status
        .as_ref()
        .and_then(|status| status.progress.message.clone());
    let settled = |latest: &DebugRun| {
        let status = latest.status.as_ref()?;
        let has_stopped = status.is_final() || status.progress.holds(ConditionType::Stalled);
        // One step's pod tells more than its workflow, and the caller tells of a failure.
        let is_news = match status.phase {
            DebugRunPhase::Running => run.spec.only_node.is_none() && !has_stopped,
            DebugRunPhase::Succeeded => true,
            _ => !has_stopped,
        };
        if is_news && told != status.progress.message {
            told.clone_from(&status.progress.message);
            say(told.as_deref()?);
        }
        (has_stopped || status.paused.iter().any(&wanted)).then(|| latest.clone())
    };
    cluster.until(run, settled).await
}

/// For a run of one step. Returns when its pod runs.
pub(super) async fn tell_stages(cluster: &Cluster, run: &DebugRun) {
    let Some(workflow) = run
        .status
        .as_ref()
        .and_then(|status| status.workflow.as_ref())
    else {
        return;
    };
    let its_pods = Config::default().labels(&format!("{}={}", labels::WORKFLOW, workflow.name));
    let mut pods = pin!(
        watcher(cluster.user.api::<Pod>(&cluster.namespace), its_pods)
            .default_backoff()
            .applied_objects()
    );
    let mut told = None;
    while let Some(change) = pods.next().await {
        let Ok(stage) = change.map(|pod| step::stage(&pod)) else {
            continue;
        };
        match stage {
            _ if told.replace(stage) == Some(stage) => {}
            PodStage::Scheduling => say("scheduling"),
            PodStage::Pulling => say("pulling images and loading inputs"),
            PodStage::Running => return say("running"),
            PodStage::Ended => return,
        }
    }
}

pub(super) fn require_no_failure(run: &DebugRun) -> anyhow::Result<()> {
    let status = run.status.clone().unwrap_or_default();
    let is_stuck = status
        .progress
        .condition(ConditionType::Stalled)
        .is_some_and(|stalled| {
            stalled.reason != Reason::CannotStart.as_ref() || status.paused.is_empty()
        });
    if is_stuck || matches!(status.phase, DebugRunPhase::Failed | DebugRunPhase::Expired) {
        bail!("{}", status.progress.message.unwrap_or_default());
    }
    Ok(())
}
