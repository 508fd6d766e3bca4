//! A ShellSession that this server has claimed: its exec, its audit lines, and everything that can end it from outside.

mod claim;
mod ending;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Instant;

use k8s_openapi::api::core::v1::Pod;
use kube::{Resource, ResourceExt};
use stepshell_access::{Action, AuditEntry, ContainerAddress, Exec, UserClient};
use stepshell_argo::entry;
use stepshell_crds::{ShellSession, ShellSessionSpec};

use self::claim::Claim;
pub(crate) use self::claim::Claims;
pub(crate) use self::ending::Ending;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::requests::{RECORD_TTL_SECONDS, Tracked, name_after};

#[derive(Default)]
pub(crate) struct Traffic {
    sent_in: AtomicI64,
    sent_out: AtomicI64,
}

impl Traffic {
    pub fn count_in(&self, bytes: usize) {
        self.sent_in.fetch_add(bytes as i64, Ordering::Relaxed);
    }

    pub fn count_out(&self, bytes: usize) {
        self.sent_out.fetch_add(bytes as i64, Ordering::Relaxed);
    }

    fn totals(&self) -> (i64, i64) {
        (self.sent_in.load(Ordering::Relaxed), self.sent_out.load(Ordering::Relaxed))
    }
}

/// Dropping it records its end, so that no way out can skip that.
pub(crate) struct Session {
    pub object: ShellSession,
    pub traffic: Arc<Traffic>,
    pub ending: Ending,
    caller: Caller,
    user: UserClient,
    tracked: Tracked<ShellSession>,
    claim: Claim,
    entry: AuditEntry,
    pod: Pod,
    started: Option<Instant>,
}

impl Session {
    pub async fn create(caller: &Caller, namespace: &str, spec: ShellSessionSpec) -> Result<Self, HttpError> {
        let spec = ShellSessionSpec {
            requester: Some(caller.identity.to_requester()),
            ttl_seconds_after_finished: Some(RECORD_TTL_SECONDS),
            ..spec
        };
        Self::claim(
            caller,
            caller
                .app
                .sessions
                .submit(caller, namespace, ShellSession::new(&name_after(&spec.pod_ref.name), spec))
                .await?,
        )
        .await
    }

    async fn claim(caller: &Caller, tracked: Tracked<ShellSession>) -> Result<Self, HttpError> {
        let object = tracked.latest();
        let (spec, status, user) =
            (&object.spec, object.status.clone().unwrap_or_default(), caller.on_behalf_of(&object));
        let command = if spec.command.is_empty() { &caller.app.settings.default_command } else { &spec.command };
        let place = AuditEntry {
            pod: spec.pod_ref.name.clone(),
            container: status.container.unwrap_or_default(),
            ..caller.audit_entry_for(&object)
        };
        let entry = AuditEntry { command: command.clone(), ..place };
        // An exec goes by name, so reading the pod now is the nearest that we can come to tying it to the one resolved.
        let (claim, pod) = tokio::join!(
            caller.app.claims.claim(&object),
            user.pod(&entry.namespace, &entry.pod, status.pod_uid.as_deref())
        );
        let (traffic, ending, caller) = (Arc::default(), Ending::left(), caller.clone());
        let mut session = Self {
            claim: claim?,
            pod: Pod::default(),
            started: None,
            object,
            traffic,
            ending,
            caller,
            user,
            tracked,
            entry,
        };
        session.pod = session.or_end(pod)?;
        Ok(session)
    }

    pub fn name(&self) -> String {
        self.object.name_any()
    }

    /// The spec's command, or else the server's default.
    pub fn command(&self) -> &[String] {
        &self.entry.command
    }

    /// Starts `words` as a command of this session would be. The first call is the audited start.
    pub async fn exec(&mut self, words: &[String], tty: bool) -> Result<Exec, HttpError> {
        let AuditEntry { namespace, pod, container, .. } = &self.entry;
        let command = entry::command(&self.pod, container, words, tty && self.object.spec.command.is_empty());
        let opened = self.user.open(ContainerAddress { namespace, pod, container }, &command, tty).await;
        let exec = self.or_end(opened)?;
        if self.started.is_none() {
            self.started = Some(Instant::now());
            self.caller.app.metrics.open_terminals.inc();
            let deed =
                format!("opened a {} in container {}", if tty { "terminal" } else { "session" }, self.entry.container);
            self.caller.app.auditor.record_on(self.pod.object_ref(&()), Action::ExecStarted, &self.entry, &deed);
        }
        Ok(exec)
    }

    /// Makes an error the session's ending, and passes it on.
    pub fn or_end<T>(&mut self, result: Result<T, impl Into<HttpError>>) -> Result<T, HttpError> {
        result.map_err(Into::into).inspect_err(|error| self.ending = error.clone().into())
    }

    /// Keeps the claim alive, and returns when something other than the command or the client ends the session.
    pub async fn interruption(&mut self) -> Ending {
        tokio::select! {
            ending = self.tracked.until(ended_elsewhere) => ending.unwrap_or_else(Ending::session_deleted),
            () = self.claim.keep_until_deleted(&self.traffic) => Ending::session_deleted(),
            () = self.caller.expiry() => HttpError::new(401, "your login has expired; log in again").into(),
            () = self.caller.app.closing.cancelled() => Ending::broken("the stepshell server is restarting; connect again"),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let (app, message, exit_code) = (&self.caller.app, self.ending.describe(), self.ending.exit_code);
        if let Some(started) = self.started {
            app.metrics.open_terminals.dec();
            let (sent_in, sent_out) = self.traffic.totals();
            let entry = self
                .entry
                .clone()
                .with("duration", started.elapsed().as_secs_f64())
                .with("bytes_in", sent_in)
                .with("bytes_out", sent_out);
            app.auditor.record(Action::ExecEnded, &entry.with("exit_code", exit_code).with("reason", &message));
        }
        let (claim, traffic) = (self.claim.clone(), self.traffic.clone());
        app.terminals.spawn(async move { claim.close(&traffic, &message, exit_code).await });
    }
}

fn ended_elsewhere(session: &ShellSession) -> Option<Ending> {
    let status = session.status.as_ref()?;
    if status.connection.as_ref().is_some_and(|connection| connection.logged_out) {
        return Some(HttpError::new(401, claim::LOGGED_OUT).into());
    }
    status.progress.finished_at.as_ref().map(|_| Ending::broken(status.progress.message.clone().unwrap_or_default()))
}
