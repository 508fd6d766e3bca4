//! A ShellSession that this replica has claimed: its command, and everything that can end it from outside.

use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;
use kube::{Resource, ResourceExt};
use stepshell_access::{AuditEntry, Exec, RunningCommand, Size, Started};
use stepshell_client::StartOptions;
use stepshell_crds::ShellSession;

use super::claim::{Claim, Claims};
use super::ending::Ending;
use super::explainer::Explainer;
use super::quotas::Permit;
use super::recorder::{Attachment, Recorder};
use super::traffic::Traffic;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::shutdown::Shutdown;

/// What all the sessions of this replica share.
pub(crate) struct SessionContext {
    pub claims: Arc<Claims>,
    pub recorder: Recorder,
    pub shutdown: Shutdown,
    pub default_command: Vec<String>,
    pub ping_interval: Duration,
}

/// A claimed ShellSession. Dropping it records its end, so that no way out can skip that.
pub(crate) struct Session {
    context: Arc<SessionContext>,
    caller: Caller,
    ready: stepshell_client::Session,
    claim: Claim,
    /// What the session's audit lines have in common.
    audit_entry: AuditEntry,
    /// The session's pod. Once the command has started, only its UID is kept.
    pod: Pod,
    started_at: Option<Instant>,
    traffic: Traffic,
    /// What is recorded when the session is dropped.
    ending: Ending,
    _permit: Permit,
}

impl Session {
    /// Claims a session that is Ready, and reads its pod.
    pub(super) async fn claim(
        context: Arc<SessionContext>,
        caller: &Caller,
        ready: stepshell_client::Session,
        permit: Permit,
    ) -> Result<Self, HttpError> {
        let mut audit_entry = caller.audit_entry_for(ready.object());
        audit_entry.pod = ready.address().pod.to_owned();
        audit_entry.container = ready.address().container.to_owned();
        audit_entry.command = ready.command(&context.default_command).to_vec();

        let claiming = context.claims.claim(ready.object(), caller.login_id());
        let (claim, pod) = tokio::join!(claiming, ready.read_pod());
        let mut session = Self {
            claim: claim?,
            context,
            caller: caller.clone(),
            ready,
            audit_entry,
            pod: Pod::default(),
            started_at: None,
            traffic: Traffic::default(),
            ending: Ending::client_left(),
            _permit: permit,
        };
        // Checked only once the session exists, so that a failure closes the claim.
        session.pod = session.or_end(pod)?;
        Ok(session)
    }

    /// Gives the ShellSession as it was when it was claimed.
    pub fn object(&self) -> &ShellSession {
        self.ready.object()
    }

    /// Gives the counters to which whoever moves the session's bytes adds them.
    pub fn traffic(&self) -> Traffic {
        self.traffic.clone()
    }

    /// Starts `words` with no terminal, in place of the session's command, which only describes them.
    pub async fn exec(&mut self, words: &[String]) -> Result<Exec, HttpError> {
        let opened = self.ready.exec(&self.pod, words).await;
        let exec = self.or_end(opened)?;
        self.record_start(Attachment::Streams);
        Ok(exec)
    }

    /// Starts the session's own command.
    pub async fn open_terminal(&mut self, size: Option<Size>) -> Result<RunningCommand, Ending> {
        let options = StartOptions {
            default_command: &self.context.default_command,
            size,
            ping_interval: self.context.ping_interval,
        };
        let opened = self.ready.start(&self.pod, options).await;
        match self.or_end(opened)? {
            Started::InTerminal(terminal) => {
                self.record_start(Attachment::Terminal);
                Ok(terminal)
            }
            Started::WithStreams { exec, watchdog } => {
                self.record_start(Attachment::Streams);
                Ok(RunningCommand::unwrapped(exec, watchdog))
            }
            // The exec was opened all the same, so it has its audit lines.
            Started::Never(outcome) => {
                self.record_start(Attachment::Terminal);
                self.ending = outcome.into();
                Err(self.ending.clone())
            }
        }
    }

    fn record_start(&mut self, attachment: Attachment) {
        self.started_at = Some(Instant::now());
        // A terminal can last for hours, and must not keep the whole pod in memory.
        let pod = std::mem::take(&mut self.pod);
        self.pod.metadata.uid = pod.uid();
        let recorder = &self.context.recorder;
        recorder.started(&self.audit_entry, pod.object_ref(&()), attachment);
    }

    /// Gives what explains the command's outcome.
    pub fn explainer(&self) -> Explainer {
        let address = self.ready.address();
        Explainer {
            user: self.ready.user().clone(),
            namespace: address.namespace.to_owned(),
            pod: address.pod.to_owned(),
            pod_uid: self.pod.uid(),
            container: address.container.to_owned(),
        }
    }

    /// Keeps the claim alive, and completes when something other than the command or the client ends the session.
    ///
    /// Its timers start with the call, so keep one such future for as long as the command runs.
    pub async fn interrupted(&self) -> Ending {
        tokio::select! {
            interruption = self.ready.interruption() => interruption.into(),
            () = self.claim.keep_until_deleted(&self.traffic) => Ending::session_deleted(),
            () = self.caller.login_expired() => Ending::login_expired(),
            () = self.context.shutdown.begun() => Ending::server_stopping(),
        }
    }

    /// Passes a result on. An error also becomes the ending that is recorded when the session is dropped.
    pub fn or_end<T>(&mut self, result: Result<T, impl Into<HttpError>>) -> Result<T, HttpError> {
        let result = result.map_err(Into::into);
        if let Err(error) = &result {
            self.ending = error.clone().into();
        }
        result
    }

    /// Ends the session, and records `ending` in its status and audit line.
    pub fn end(mut self, ending: Ending) {
        self.ending = ending;
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(started_at) = self.started_at {
            let recorder = &self.context.recorder;
            recorder.ended(
                &self.audit_entry,
                started_at.elapsed(),
                &self.traffic,
                &self.ending,
            );
        }
        let closing = self
            .claim
            .clone()
            .close(self.traffic(), self.ending.clone());
        self.context.shutdown.spawn(closing);
    }
}
