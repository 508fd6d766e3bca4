//! ShellSession: finds the container, then follows the web server's account of the terminal.

mod direct;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use stepshell_argo::pod;
use stepshell_crds::{
    ConditionType, HEARTBEAT_INTERVAL, Reason, ShellSession, ShellSessionPhase, ShellSessionStatus,
};

use self::direct::DirectSessions;
use crate::debug_container::Need;
use crate::driver::Reconciler;
use crate::fault::Fault;
use crate::turn::Turn;
use crate::{Context, container, debug_container};

/// Long enough to pull a large debug image.
const PATIENCE: SignedDuration = SignedDuration::from_mins(5);
/// Long enough for a person to carry a session's name from kubectl to a browser.
const TIME_TO_CLAIM: SignedDuration = SignedDuration::from_mins(5);
const DIRECT_LIFETIME_SECONDS: i32 = 12 * 60 * 60;
const MISSED_HEARTBEATS: u32 = 3;

pub(crate) struct ShellSessions {
    context: Arc<Context>,
    direct: DirectSessions,
}

impl Reconciler for ShellSessions {
    type Kind = ShellSession;

    async fn advance(
        &self,
        session: &ShellSession,
        status: &mut ShellSessionStatus,
        turn: &Turn,
    ) -> Result<Option<Timestamp>, Fault> {
        let lifetime = session
            .spec
            .lifetime_seconds
            .or(session.spec.is_direct().then_some(DIRECT_LIFETIME_SECONDS));
        let expires_at =
            lifetime.map(|seconds| turn.created + SignedDuration::from_secs(seconds.into()));
        if status.phase == ShellSessionPhase::Active && session.spec.is_direct() {
            self.direct.remember(session, status, turn);
        }
        if expires_at.is_some_and(|time| turn.now >= time) {
            end(
                status,
                Reason::Expired,
                "the session reached its lifetime",
                turn.now,
            );
            return Ok(None);
        }
        if status.phase == ShellSessionPhase::Pending {
            turn.give_up_after(PATIENCE, &status.progress)?;
            let pod = self.resolve(session, status, turn).await?;
            if session.spec.is_direct() {
                self.direct.start(session, status, &pod, turn);
            }
        }
        let lapses_at = if session.spec.is_direct() {
            None
        } else {
            follow_connection(status, turn.now)
        };
        Ok(lapses_at.into_iter().chain(expires_at).min())
    }

    fn may_impersonate(status: &ShellSessionStatus) -> bool {
        status.phase == ShellSessionPhase::Pending
    }

    fn retain(&self, keep: impl Fn(&str) -> bool) {
        self.direct.end_others(keep);
    }
}

impl ShellSessions {
    pub fn new(context: Arc<Context>) -> Self {
        Self {
            direct: DirectSessions::new(context.auditor.clone()),
            context,
        }
    }

    async fn resolve(
        &self,
        session: &ShellSession,
        status: &mut ShellSessionStatus,
        turn: &Turn,
    ) -> Result<Pod, Fault> {
        let spec = &session.spec;
        let pod = turn
            .user
            .pod(
                &turn.namespace,
                &spec.pod_ref.name,
                status.pod_uid.as_deref().or(spec.pod_ref.uid.as_deref()),
            )
            .await?;
        status.pod_uid.clone_from(&pod.metadata.uid);
        let target = spec
            .container
            .as_deref()
            .unwrap_or(pod::default_container(&pod));
        container::require_running(&pod, target)?;
        // Nobody else will ask, and the audit lines should not tell of a shell that RBAC refuses.
        if spec.is_direct() {
            turn.user
                .require_exec_right(&turn.namespace, &spec.pod_ref.name)
                .await?;
        }
        let (container, message) = match &spec.debug {
            None => (target.to_owned(), format!("container {target} is running")),
            Some(debug) => {
                let name = debug_container::ensure(
                    &self.context,
                    turn,
                    &pod,
                    target,
                    debug.image.as_deref(),
                    Need::TargetsFiles,
                )
                .await?;
                let root = if pod::shares_processes(&pod) {
                    "$STEPSHELL_TARGET/root"
                } else {
                    "/proc/1/root"
                };
                let mut message = format!(
                    "debug container {name} is running. The files of {target} are under {root}"
                );
                let left_out = debug_container::left_out_paths(&pod, target);
                if !left_out.is_empty() {
                    message += &format!(", and only there for: {}", left_out.join(", "));
                }
                (name, message)
            }
        };
        let site = self
            .context
            .settings
            .base_url
            .as_ref()
            .filter(|_| !spec.is_direct());
        status.url = site.map(|site| {
            format!(
                "{site}/shell/{}/{}?container={container}&session={}",
                turn.namespace,
                spec.pod_ref.name,
                session.name_any()
            )
        });
        status.container = Some(container);
        if spec.command.is_empty() {
            status.default_command = self.context.settings.default_command.clone();
        }
        status.phase = ShellSessionPhase::Ready;
        status.progress.set(
            ConditionType::Ready,
            true,
            Reason::Resolved,
            &message,
            turn.now,
        );
        status.progress.say(&message);
        Ok(pod)
    }
}

/// Returns when the session would lapse.
fn follow_connection(status: &mut ShellSessionStatus, now: Timestamp) -> Option<Timestamp> {
    let (lapses_at, reason, message) = match &status.connection {
        None => {
            let ready_since = status
                .progress
                .condition(ConditionType::Ready)
                .map_or(now, |ready| ready.last_transition_time.0);
            (
                ready_since + TIME_TO_CLAIM,
                Reason::Unclaimed,
                format!("no terminal was opened within {TIME_TO_CLAIM:#}"),
            )
        }
        Some(connection) if connection.closed_at.is_some() => (
            now,
            Reason::Closed,
            connection.message.clone().unwrap_or_default(),
        ),
        Some(connection) => {
            status.phase = ShellSessionPhase::Active;
            let lapses_at = connection.heartbeat_at.0
                + HEARTBEAT_INTERVAL * MISSED_HEARTBEATS
                + HEARTBEAT_INTERVAL / 2;
            (
                lapses_at,
                Reason::HeartbeatLost,
                "the web server that held the terminal has gone".to_owned(),
            )
        }
    };
    if now < lapses_at {
        return Some(lapses_at);
    }
    end(status, reason, &message, now);
    None
}

fn end(status: &mut ShellSessionStatus, reason: Reason, message: &str, now: Timestamp) {
    status.phase = ShellSessionPhase::Ended;
    status
        .progress
        .set(ConditionType::Ready, false, reason, message, now);
    status.progress.finish(reason, message, now);
}

#[cfg(test)]
mod tests {
    use stepshell_crds::{Connection, whole_seconds};

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn after(
        second: i64,
        heartbeat: Option<i64>,
        closed: bool,
    ) -> (ShellSessionPhase, Option<String>) {
        let connection = heartbeat.map(|heartbeat| Connection {
            heartbeat_at: whole_seconds(at(heartbeat)),
            closed_at: closed.then(|| whole_seconds(at(heartbeat))),
            ..Connection::opened_at(whole_seconds(at(1)))
        });
        let mut status = ShellSessionStatus {
            phase: ShellSessionPhase::Ready,
            connection,
            ..Default::default()
        };
        status
            .progress
            .set(ConditionType::Ready, true, Reason::Resolved, "", at(0));
        follow_connection(&mut status, at(second));
        (
            status.phase,
            status
                .progress
                .condition(ConditionType::Finished)
                .map(|finished| finished.reason.clone()),
        )
    }

    #[test]
    fn a_session_ends_when_closed_unclaimed_or_silent() {
        use ShellSessionPhase::*;
        assert_eq!(after(299, None, false), (Ready, None));
        assert_eq!(after(300, None, false), (Ended, Some("Unclaimed".into())));
        assert_eq!(after(1069, Some(1000), false), (Active, None));
        assert_eq!(
            after(1070, Some(1000), false),
            (Ended, Some("HeartbeatLost".into()))
        );
        assert_eq!(
            after(1000, Some(1000), true),
            (Ended, Some("Closed".into()))
        );
    }
}
