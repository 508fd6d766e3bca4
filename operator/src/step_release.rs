//! StepRelease: records which markers to write, and only in a later reconcile writes them.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Pod;
use kube::Resource;
use stepshell_access::{Action, ContainerAddress, Outcome};
use stepshell_argo::pause::{self, LogScanner};
use stepshell_argo::{agent, entry, pod};
use stepshell_crds::{
    ConditionType, Reason, ReleaseRoute, ReleaseTarget, Stage, StepRelease, StepReleasePhase,
    StepReleaseSpec, StepReleaseStatus,
};

use crate::debug_container::Need;
use crate::driver::Reconciler;
use crate::fault::Fault;
use crate::turn::Turn;
use crate::{Context, container, debug_container};

/// A release can be made ahead of its step, whose image may take a while to pull.
const PATIENCE: SignedDuration = SignedDuration::from_mins(10);

pub(crate) struct StepReleases {
    pub context: Arc<Context>,
}

impl Reconciler for StepReleases {
    type Kind = StepRelease;

    async fn advance(
        &self,
        release: &StepRelease,
        status: &mut StepReleaseStatus,
        turn: &Turn,
    ) -> Result<Option<Timestamp>, Fault> {
        turn.give_up_after(PATIENCE, &status.progress)?;
        let reference = &release.spec.pod_ref;
        let pod = turn
            .user
            .pod(
                &turn.namespace,
                &reference.name,
                status.pod_uid.as_deref().or(reference.uid.as_deref()),
            )
            .await?;
        if status.targets.is_empty() {
            status.targets = choose_targets(&release.spec, &pod, turn).await?;
            status.pod_uid = pod.metadata.uid;
            return Ok(None);
        }
        let mut outcomes = Vec::new();
        for target in &mut status.targets {
            // After a crash the marker may be written and the step gone on, with nothing recorded.
            if target.via.is_none() && !container::has_ended(&pod, &target.container) {
                target.via = Some(
                    write_marker(&self.context, turn, &pod, &target.container, target.stage)
                        .await?,
                );
            }
            outcomes.push(match target.via {
                Some(_) => format!("released {} ({})", target.container, target.stage),
                None => format!("{} had already ended", target.container),
            });
        }
        let message = outcomes.join(", ");
        status.phase = StepReleasePhase::Released;
        status.progress.set(
            ConditionType::Ready,
            true,
            Reason::Released,
            &message,
            turn.now,
        );
        status.progress.finish(Reason::Released, &message, turn.now);
        Ok(None)
    }
}

async fn choose_targets(
    spec: &StepReleaseSpec,
    pod: &Pod,
    turn: &Turn,
) -> Result<Vec<ReleaseTarget>, Fault> {
    let name = pod::name(pod);
    if !pod::is_step(pod) {
        return Err(Fault::Terminal(
            Reason::Invalid,
            format!("pod {name} is not an Argo step, so it has no pause to release"),
        ));
    }
    let target = |container: &str, stage| ReleaseTarget {
        container: container.to_owned(),
        stage,
        via: None,
    };
    let named = spec
        .container
        .as_deref()
        .unwrap_or(pod::default_container(pod));
    container::require_known(pod, named)?;
    if let Some(stage) = spec.stage {
        container::require_running(pod, named)?;
        return Ok(vec![target(named, stage)]);
    }
    let mut targets = Vec::new();
    for container in
        pause::candidates(pod).filter(|container| spec.container.is_none() || *container == named)
    {
        let mut log = LogScanner::new(pod, container);
        turn.user
            .read_log(
                ContainerAddress {
                    namespace: &turn.namespace,
                    pod: name,
                    container,
                },
                |chunk| log.feed(chunk),
            )
            .await?;
        targets.extend(
            pause::current(pod, container, log.evidence())
                .map(|pause| target(container, pause.stage)),
        );
    }
    if targets.is_empty() {
        let problem = format!(
            "nothing in pod {name} is paused now: its pause is over, or is yet to come. To release one in advance, give container and stage"
        );
        return Err(Fault::Terminal(Reason::NotPaused, problem));
    }
    Ok(targets)
}

/// Writing a marker twice does no harm.
pub(crate) async fn write_marker(
    context: &Context,
    turn: &Turn,
    pod: &Pod,
    container: &str,
    stage: Stage,
) -> Result<ReleaseRoute, Fault> {
    let via = create_marker(context, turn, pod, container, stage).await?;
    let entry = turn
        .audit_of(pod::name(pod), container)
        .with("stage", stage)
        .with("via", via);
    context.auditor.record_on(
        pod.object_ref(&()),
        Action::StepReleased,
        &entry,
        &format!("released the {stage} pause of {container}"),
    );
    Ok(via)
}

/// Argo's own containers have no shell, so the fallback is a debug container.
async fn create_marker(
    context: &Context,
    turn: &Turn,
    pod: &Pod,
    container: &str,
    stage: Stage,
) -> Result<ReleaseRoute, Fault> {
    let marker = pause::marker_path(container, stage);
    if create_file(turn, pod, container, &marker).await? {
        return Ok(ReleaseRoute::Exec);
    }
    let helper = debug_container::ensure(context, turn, pod, container, None, Need::Marker).await?;
    if create_file(turn, pod, &helper, &marker).await? {
        return Ok(ReleaseRoute::DebugContainer);
    }
    Err(Fault::Terminal(
        Reason::CannotStart,
        format!(
            "neither {container} nor debug container {helper} has sh; set --debug.image to an image that has"
        ),
    ))
}

/// False if the container has no shell. A redirection needs no other program.
async fn create_file(turn: &Turn, pod: &Pod, container: &str, path: &str) -> Result<bool, Fault> {
    let command = ["sh", "-c", r#": >> "$1""#, "sh", path]
        .map(str::to_owned)
        .to_vec();
    let command = if agent::wraps(pod, container) {
        entry::command(pod, container, &command, false)
    } else {
        command
    };
    let address = ContainerAddress {
        namespace: &turn.namespace,
        pod: pod::name(pod),
        container,
    };
    match turn.user.run(address, &command).await? {
        (Outcome::Exited(0), _) => Ok(true),
        (Outcome::NoSuchProgram(_), _) => Ok(false),
        // The executor makes the marker's folder a moment after its container starts.
        (Outcome::Exited(_), printed) => Err(Fault::Waiting(format!(
            "cannot write {path} yet: {:?}",
            printed.trim()
        ))),
        (Outcome::Failed(message), _) => Err(Fault::Transient(message)),
        (Outcome::Lost, _) => Err(Fault::Transient(format!(
            "the connection to container {container} broke"
        ))),
    }
}
