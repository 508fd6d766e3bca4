//! A ShellSession that this replica has claimed: its command, and everything that can end it from outside.

use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;
use kube::{Resource, ResourceExt};
use stepshell_access::{
    ApiError, AuditEntry, ContainerAddress, Exec, Launch, Size, Terminal, UserClient,
};
use stepshell_argo::entry;
use stepshell_crds::ShellSession;

use super::claim::{self, Claim};
use super::ending::Ending;
use super::explainer::Explainer;
use super::quotas::Permit;
use super::recorder::{Attachment, Recorder};
use super::traffic::Traffic;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::requests::Tracked;
use crate::shutdown::Shutdown;

/// A removed binding closes a terminal within this time, silent or not.
const ACCESS_CHECK_INTERVAL: Duration = Duration::from_secs(15);

/// A claimed ShellSession. Dropping it records its end, so that no way out can skip that.
pub(crate) struct Session {
    pub(super) object: ShellSession,
    pub(super) traffic: Traffic,
    pub(super) ending: Ending,
    pub(super) caller: Caller,
    pub(super) user: UserClient,
    pub(super) tracked: Tracked<ShellSession>,
    pub(super) claim: Claim,
    pub(super) entry: AuditEntry,
    pub(super) pod: Pod,
    pub(super) started: Option<Instant>,
    pub(super) recorder: Recorder,
    pub(super) shutdown: Shutdown,
    pub(super) ping_interval: Duration,
    pub(super) _permit: Permit,
}

impl Session {
    /// Gives the ShellSession as it was when it was claimed.
    pub fn object(&self) -> &ShellSession {
        &self.object
    }

    /// Gives the counters to which whoever moves the session's bytes adds them.
    pub fn traffic(&self) -> Traffic {
        self.traffic.clone()
    }

    /// Ends the session, and records `ending` in its status and audit line.
    pub fn end(mut self, ending: Ending) {
        self.ending = ending;
    }

    /// Starts `words` with no terminal, in place of the session's command, which only describes them.
    pub async fn exec(&mut self, words: &[String]) -> Result<Exec, HttpError> {
        let opened = self
            .user
            .open(
                address(&self.entry),
                &entry::command(&self.pod, &self.entry.container, words, false),
                false,
            )
            .await;
        self.record_start(opened, Attachment::Streams)
    }

    /// Starts the session's own command.
    pub async fn open_terminal(&mut self, size: Option<Size>) -> Result<Terminal, Ending> {
        let has_tty = self.object.spec.has_tty();
        let greets = has_tty && self.object.spec.command.is_empty();
        let launch = Launch {
            target: address(&self.entry),
            sh: entry::sh(&self.pod, &self.entry.container),
            command: &entry::command(
                &self.pod,
                &self.entry.container,
                &self.entry.command,
                greets,
            ),
            size,
            ping_interval: self.ping_interval,
        };
        if !has_tty {
            let opened = self.user.open_streams(launch).await;
            let (exec, watchdog) = self.record_start(opened, Attachment::Streams)?;
            return Ok(Terminal::unwrapped(exec, watchdog));
        }
        let opened = self.user.open_terminal(launch).await;
        self.record_start(opened, Attachment::Terminal)?
            .map_err(Ending::from)
            .inspect_err(|ending| self.ending = ending.clone())
    }

    fn record_start<T>(
        &mut self,
        opened: Result<T, ApiError>,
        attachment: Attachment,
    ) -> Result<T, HttpError> {
        let opened = self.or_end(opened)?;
        self.started = Some(Instant::now());
        self.recorder
            .started(&self.entry, self.pod.object_ref(&()), attachment);
        // A held terminal would otherwise keep the whole pod in memory.
        let uid = self.pod.uid();
        self.pod = Pod::default();
        self.pod.metadata.uid = uid;
        Ok(opened)
    }

    /// Gives what explains the command's outcome, for use while [`Self::interrupted`] borrows the session.
    pub fn explainer(&self) -> Explainer {
        Explainer {
            user: self.user.clone(),
            namespace: self.entry.namespace.clone(),
            pod: self.entry.pod.clone(),
            pod_uid: self.pod.uid(),
            container: self.entry.container.clone(),
        }
    }

    /// Makes an error the session's ending, and passes it on.
    pub fn or_end<T>(&mut self, result: Result<T, impl Into<HttpError>>) -> Result<T, HttpError> {
        result
            .map_err(Into::into)
            .inspect_err(|error| self.ending = error.clone().into())
    }

    /// Keeps the claim alive, and returns when something other than the command or the client ends the session.
    pub async fn interrupted(&mut self) -> Ending {
        tokio::select! {
            ending = self.tracked.until(ended_elsewhere) => ending.unwrap_or_else(Ending::session_deleted),
            () = self.claim.keep_until_deleted(&self.traffic) => Ending::session_deleted(),
            refusal = until_refused(&self.user, &self.entry) => refusal.into(),
            () = self.caller.login_expired() => HttpError::new(401, "your login has expired; log in again").into(),
            () = self.shutdown.begun() => Ending::broken("the stepshell server is restarting; connect again"),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(started) = self.started {
            self.recorder
                .ended(&self.entry, started.elapsed(), &self.traffic, &self.ending);
        }
        let closing = self
            .claim
            .clone()
            .close(self.traffic(), self.ending.clone());
        self.shutdown.spawn(closing);
    }
}

fn address(entry: &AuditEntry) -> ContainerAddress<'_> {
    ContainerAddress {
        namespace: &entry.namespace,
        pod: &entry.pod,
        container: &entry.container,
    }
}

/// A check that cannot be made is tried again: the API server is then down, and the exec with it.
async fn until_refused(user: &UserClient, entry: &AuditEntry) -> HttpError {
    loop {
        tokio::time::sleep(ACCESS_CHECK_INTERVAL).await;
        if let Err(refusal) = user.require_exec_right(&entry.namespace, &entry.pod).await
            && refusal.code == 403
        {
            return HttpError::new(403, format!("your access has been taken away: {refusal}"));
        }
    }
}

fn ended_elsewhere(session: &ShellSession) -> Option<Ending> {
    let status = session.status.as_ref()?;
    if status
        .connection
        .as_ref()
        .is_some_and(|connection| connection.logged_out)
    {
        return Some(HttpError::new(401, claim::LOGGED_OUT).into());
    }
    status
        .progress
        .finished_at
        .as_ref()
        .map(|_| Ending::broken(status.progress.message.clone().unwrap_or_default()))
}
