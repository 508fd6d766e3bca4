//! Opening a session: creating a ShellSession or adopting one that exists, and claiming it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use stepshell_access::{fresh_name, within_deadline};
use stepshell_crds::{RECORD_TTL_SECONDS, ShellSession, ShellSessionSpec};

use super::claim::Claims;
use super::claimed::Session;
use super::ending::Ending;
use super::quotas::{Permit, Quotas};
use super::recorder::Recorder;
use super::traffic::Traffic;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::requests::{Board, Tracked};
use crate::shutdown::Shutdown;

/// Opens [`Session`]s.
pub(crate) struct Sessions {
    pub requests: Arc<Board<ShellSession>>,
    pub quotas: Arc<Quotas>,
    pub claims: Arc<Claims>,
    pub recorder: Recorder,
    pub shutdown: Shutdown,
    pub default_command: Vec<String>,
    pub ping_interval: Duration,
}

impl Sessions {
    /// Creates a ShellSession as the caller, and claims it once it is Ready.
    pub async fn create(
        &self,
        caller: &Caller,
        namespace: &str,
        mut spec: ShellSessionSpec,
    ) -> Result<Session, HttpError> {
        let permit = self.quotas.admit(caller.identity.user(), Instant::now())?;
        spec.requester = Some(caller.identity.to_requester());
        spec.ttl_seconds_after_finished = Some(RECORD_TTL_SECONDS);
        let object = ShellSession::new(&fresh_name(&spec.pod_ref.name), spec);
        let tracked = self.requests.submit(caller, namespace, object).await?;
        self.claim(caller, tracked, permit).await
    }

    /// Claims a ShellSession that was made another way, as with kubectl. It comes from [`find_own`].
    pub async fn adopt(
        &self,
        caller: &Caller,
        object: &ShellSession,
    ) -> Result<Session, HttpError> {
        let permit = self.quotas.admit(caller.identity.user(), Instant::now())?;
        let namespace = object.namespace().unwrap_or_default();
        let name = object.name_any();
        let read_again = find_own(caller, &namespace, &name);
        let tracked = self.requests.adopt(object, read_again).await?;
        if tracked.latest().uid() != object.uid() {
            let message = format!("ShellSession {name} was deleted");
            return Err(HttpError::new(404, message));
        }
        self.claim(caller, tracked, permit).await
    }

    async fn claim(
        &self,
        caller: &Caller,
        tracked: Tracked<ShellSession>,
        permit: Permit,
    ) -> Result<Session, HttpError> {
        let object = tracked.latest();
        let status = object.status.clone().unwrap_or_default();
        let user = caller.client_for(&object);
        let mut entry = caller.audit_entry_for(&object);
        entry.pod = object.spec.pod_ref.name.clone();
        entry.container = status.container.unwrap_or_default();
        entry.command = if object.spec.command.is_empty() {
            self.default_command.clone()
        } else {
            object.spec.command.clone()
        };
        // An exec goes by name, so reading the pod now is the nearest that we can come to tying it to the one resolved.
        let (claim, pod) = tokio::join!(
            self.claims.claim(&object, caller.login_id()),
            user.pod(&entry.namespace, &entry.pod, status.pod_uid.as_deref())
        );
        let mut session = Session {
            claim: claim?,
            pod: Pod::default(),
            started: None,
            _permit: permit,
            object,
            traffic: Traffic::default(),
            ending: Ending::client_left(),
            caller: caller.clone(),
            user,
            tracked,
            entry,
            recorder: self.recorder.clone(),
            shutdown: self.shutdown.clone(),
            ping_interval: self.ping_interval,
        };
        session.pod = session.or_end(pod)?;
        Ok(session)
    }
}

/// Reads a ShellSession that a client names, if it is the caller's own and one that we can serve.
pub(crate) async fn find_own(
    caller: &Caller,
    namespace: &str,
    name: &str,
) -> Result<ShellSession, HttpError> {
    let object: ShellSession = within_deadline(caller.client().api(namespace).get(name)).await?;
    let requester = object.spec.requester.as_ref();
    if requester.is_none_or(|requester| requester.user != caller.identity.user()) {
        let message = format!("ShellSession {name} is someone else's; open one of your own");
        return Err(HttpError::new(403, message));
    }
    if let Some(why) = why_ended(&object) {
        let message = format!("ShellSession {name} has ended: {why}");
        return Err(HttpError::new(404, message));
    }
    if object.spec.is_direct() {
        let message =
            format!("ShellSession {name} is Direct, so only its own client connects to it");
        return Err(HttpError::new(403, message));
    }
    Ok(object)
}

/// Gives the last word of a session that its holder has closed or the operator has finished.
fn why_ended(session: &ShellSession) -> Option<&str> {
    let status = session.status.as_ref()?;
    if let Some(connection) = &status.connection
        && connection.closed_at.is_some()
    {
        return Some(connection.message.as_deref().unwrap_or_default());
    }
    if status.progress.finished_at.is_some() {
        return Some(status.progress.message.as_deref().unwrap_or_default());
    }
    None
}
