//! ShellSession: finds the container for a terminal, then follows the session until it ends.
//!
//! The operator never carries a terminal's bytes. A Web session's are carried by the web server,
//! whose reports `lifecycle` judges. A Direct session's go straight from the user to the cluster, so
//! `direct` writes its audit lines.

mod direct;
mod lifecycle;

use std::sync::Arc;

use jiff::SignedDuration;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use stepshell_agent_protocol::variables;
use stepshell_argo::pod;
use stepshell_crds::{ConditionType, Reason, ShellSession, ShellSessionPhase, ShellSessionStatus};

use self::direct::DirectSessions;
use crate::container;
use crate::context::Context;
use crate::debug_container::{self, Purpose};
use crate::error::ReconcileError;
use crate::reconciler::{Reconciler, Revisit};
use crate::scope::Scope;

/// Long enough to pull a large debug image.
const MAX_TIME_PENDING: SignedDuration = SignedDuration::from_mins(5);

pub(crate) struct ShellSessions {
    context: Arc<Context>,
    direct: DirectSessions,
}

/// The running container in which a session's command will run.
struct ShellContainer {
    name: String,
    /// What to tell the user about it.
    message: String,
}

impl Reconciler for ShellSessions {
    type Kind = ShellSession;

    async fn advance(
        &self,
        session: &ShellSession,
        status: &mut ShellSessionStatus,
        scope: &Scope,
    ) -> Result<Revisit, ReconcileError> {
        let is_direct = session.spec.is_direct();
        // It may have begun under another operator, and its last audit line falls to this one.
        if is_direct && status.phase == ShellSessionPhase::Active {
            self.direct.adopt(session, status, scope);
            if direct::closed_after(session).is_some() {
                self.direct.end(session, scope);
                lifecycle::close(status, scope.now);
                return Ok(Revisit::OnChange);
            }
        }
        let expires_at = lifecycle::expiry(&session.spec, scope.created);
        if expires_at.is_some_and(|time| scope.now >= time) {
            self.direct.end(session, scope);
            lifecycle::expire(status, scope.now);
            return Ok(Revisit::OnChange);
        }

        if status.phase == ShellSessionPhase::Pending {
            scope.give_up_after(MAX_TIME_PENDING, &status.progress)?;
            let pod = self.resolve(session, status, scope).await?;
            if is_direct {
                status.phase = ShellSessionPhase::Active;
                self.direct.start(session, status, &pod, scope);
            }
        }

        let mut deadlines = Vec::from_iter(expires_at);
        if !is_direct && let Some(lapses_at) = lifecycle::follow_connection(status, scope.now) {
            deadlines.push(lapses_at);
        }
        match deadlines.into_iter().min() {
            Some(earliest) => Ok(Revisit::At(earliest)),
            None => Ok(Revisit::OnChange),
        }
    }

    fn may_impersonate(status: &ShellSessionStatus) -> bool {
        status.phase == ShellSessionPhase::Pending
    }

    fn retain(&self, keep: impl Fn(&str) -> bool) {
        self.direct.end_all_but(keep);
    }
}

impl ShellSessions {
    pub fn new(context: Arc<Context>) -> Self {
        Self {
            direct: DirectSessions::new(context.auditor.clone()),
            context,
        }
    }

    /// Finds the session's pod and container, and makes the session Ready. Returns the pod.
    async fn resolve(
        &self,
        session: &ShellSession,
        status: &mut ShellSessionStatus,
        scope: &Scope,
    ) -> Result<Pod, ReconcileError> {
        let spec = &session.spec;
        let pod_name = &spec.pod_ref.name;
        let pod_uid = status.pod_uid.as_deref().or(spec.pod_ref.uid.as_deref());
        let pod = scope.user.pod(&scope.namespace, pod_name, pod_uid).await?;
        status.pod_uid.clone_from(&pod.metadata.uid);

        let ShellContainer { name, message } = self.shell_container(session, &pod, scope).await?;
        status.url = self.page_url(session, &name, scope);
        status.container = Some(name);
        if spec.command.is_empty() {
            status.default_command = self.context.settings.default_command.clone();
        }
        status.phase = ShellSessionPhase::Ready;
        let progress = &mut status.progress;
        progress.set(
            ConditionType::Ready,
            true,
            Reason::Resolved,
            &message,
            scope.now,
        );
        progress.say(&message);
        Ok(pod)
    }

    /// Gets the container that the spec names or, if it asks for one, a debug container beside it.
    async fn shell_container(
        &self,
        session: &ShellSession,
        pod: &Pod,
        scope: &Scope,
    ) -> Result<ShellContainer, ReconcileError> {
        let spec = &session.spec;
        let target = spec
            .container
            .as_deref()
            .unwrap_or(pod::default_container(pod));
        container::require_running(pod, target)?;
        // Nobody else will ask, and the audit lines should not tell of a shell that RBAC refuses.
        if spec.is_direct() {
            scope
                .user
                .require_exec_right(&scope.namespace, &spec.pod_ref.name)
                .await?;
        }
        let Some(debug) = &spec.debug else {
            return Ok(ShellContainer {
                name: target.to_owned(),
                message: format!("container {target} is running"),
            });
        };
        let wanted = debug_container::Wanted {
            pod,
            target,
            image: debug.image.as_deref(),
            purpose: Purpose::ReadTargetsFiles,
        };
        let name = debug_container::ensure(&self.context, scope, &wanted).await?;
        let message = describe_debug_container(pod, &name, target);
        Ok(ShellContainer { name, message })
    }

    /// The page that opens a Web session, if the web server's address is known.
    fn page_url(&self, session: &ShellSession, container: &str, scope: &Scope) -> Option<String> {
        if session.spec.is_direct() {
            return None;
        }
        let base_url = self.context.settings.base_url.as_ref()?;
        let namespace = &scope.namespace;
        let pod = &session.spec.pod_ref.name;
        let name = session.name_any();
        Some(format!(
            "{base_url}/shell/{namespace}/{pod}?container={container}&session={name}"
        ))
    }
}

/// Tells the user where the target's files are, as seen from the debug container.
fn describe_debug_container(pod: &Pod, name: &str, target: &str) -> String {
    let root = if pod::shares_processes(pod) {
        format!("${}/root", variables::TARGET)
    } else {
        "/proc/1/root".to_owned()
    };
    let mut message =
        format!("debug container {name} is running. The files of {target} are under {root}");
    let left_out = debug_container::left_out_paths(pod, target);
    if !left_out.is_empty() {
        message += &format!(", and only there for: {}", left_out.join(", "));
    }
    message
}
