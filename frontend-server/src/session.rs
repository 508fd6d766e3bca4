//! A ShellSession that this server has claimed: its exec, its audit lines, and everything that can end it from outside.

mod claim;
mod ending;
mod quotas;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;
use kube::{Resource, ResourceExt};
use stepshell_access::{
    Action, AuditEntry, ContainerAddress, Exec, Launch, Outcome, Size, Terminal, UserClient,
    fresh_name, within_deadline,
};
use stepshell_argo::{entry, pod};
use stepshell_crds::{RECORD_TTL_SECONDS, ShellSession, ShellSessionSpec};

use self::claim::Claim;
pub(crate) use self::claim::Claims;
pub(crate) use self::ending::Ending;
pub(crate) use self::quotas::Quotas;
use self::quotas::Seat;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::requests::Tracked;

/// A removed binding closes a terminal within this time, silent or not.
const ACCESS_CHECK_INTERVAL: Duration = Duration::from_secs(15);
/// The kubelet reports a container's end a second or two after its execs die.
const STATUS_LOOKS: u32 = 8;
const STATUS_LOOK_INTERVAL: Duration = Duration::from_millis(400);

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
        (
            self.sent_in.load(Ordering::Relaxed),
            self.sent_out.load(Ordering::Relaxed),
        )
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
    _seat: Seat,
}

impl Session {
    pub async fn create(
        caller: &Caller,
        namespace: &str,
        spec: ShellSessionSpec,
    ) -> Result<Self, HttpError> {
        let spec = ShellSessionSpec {
            requester: Some(caller.identity.to_requester()),
            ttl_seconds_after_finished: Some(RECORD_TTL_SECONDS),
            ..spec
        };
        let seat = caller
            .app
            .quotas
            .admit(caller.identity.user(), Instant::now())?;
        let object = ShellSession::new(&fresh_name(&spec.pod_ref.name), spec);
        Self::claim(
            caller,
            caller
                .app
                .sessions
                .submit(caller, namespace, object)
                .await?,
            seat,
        )
        .await
    }

    /// Reads a session that someone names, if it is the caller's own and one that we can serve.
    pub async fn find(
        caller: &Caller,
        namespace: &str,
        name: &str,
    ) -> Result<ShellSession, HttpError> {
        let object: ShellSession =
            within_deadline(caller.browsing().api(namespace).get(name)).await?;
        if object
            .spec
            .requester
            .as_ref()
            .is_none_or(|requester| requester.user != caller.identity.user())
        {
            return Err(HttpError::new(
                403,
                format!("ShellSession {name} is someone else's; open one of your own"),
            ));
        }
        let status = object.status.clone().unwrap_or_default();
        let closed = status
            .connection
            .filter(|connection| connection.closed_at.is_some())
            .map(|connection| connection.message);
        match closed.or(status.progress.finished_at.map(|_| status.progress.message)) {
            Some(why) => Err(HttpError::new(
                404,
                format!("ShellSession {name} has ended: {}", why.unwrap_or_default()),
            )),
            None if object.spec.is_direct() => Err(HttpError::new(
                403,
                format!("ShellSession {name} is Direct, so only its own client connects to it"),
            )),
            None => Ok(object),
        }
    }

    /// Claims one that was made another way, as with kubectl.
    pub async fn adopt(caller: &Caller, object: &ShellSession) -> Result<Self, HttpError> {
        let seat = caller
            .app
            .quotas
            .admit(caller.identity.user(), Instant::now())?;
        let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
        let tracked = caller
            .app
            .sessions
            .adopt(object, Self::find(caller, &namespace, &name))
            .await?;
        if tracked.latest().uid() != object.uid() {
            return Err(HttpError::new(
                404,
                format!("ShellSession {name} was deleted"),
            ));
        }
        Self::claim(caller, tracked, seat).await
    }

    async fn claim(
        caller: &Caller,
        tracked: Tracked<ShellSession>,
        seat: Seat,
    ) -> Result<Self, HttpError> {
        let holder = caller
            .app
            .auth
            .seal_address(caller.app.settings.own_address);
        let object = tracked.latest();
        let (spec, status, user) = (
            &object.spec,
            object.status.clone().unwrap_or_default(),
            caller.on_behalf_of(&object),
        );
        let command = if spec.command.is_empty() {
            &caller.app.settings.default_command
        } else {
            &spec.command
        };
        let place = AuditEntry {
            pod: spec.pod_ref.name.clone(),
            container: status.container.unwrap_or_default(),
            ..caller.audit_entry_for(&object)
        };
        let entry = AuditEntry {
            command: command.clone(),
            ..place
        };
        // An exec goes by name, so reading the pod now is the nearest that we can come to tying it to the one resolved.
        let (claim, pod) = tokio::join!(
            caller.app.claims.claim(&object, holder, caller.login_id()),
            user.pod(&entry.namespace, &entry.pod, status.pod_uid.as_deref())
        );
        let (traffic, ending, caller) = (Arc::default(), Ending::left(), caller.clone());
        let mut session = Self {
            claim: claim?,
            pod: Pod::default(),
            started: None,
            _seat: seat,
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
        self.record_start(opened, "session")
    }

    /// Starts the session's own command.
    pub async fn terminal(&mut self, size: Option<Size>) -> Result<Terminal, Ending> {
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
            ping_interval: self.caller.app.settings.terminal.ping_interval,
        };
        if !has_tty {
            let opened = self.user.open_streams(launch).await;
            let (exec, watchdog) = self.record_start(opened, "session")?;
            return Ok(Terminal::unwrapped(exec, watchdog));
        }
        let opened = self.user.open_terminal(launch).await;
        self.record_start(opened, "terminal")?
            .map_err(Ending::from)
            .inspect_err(|ending| self.ending = ending.clone())
    }

    fn record_start<T>(
        &mut self,
        opened: Result<T, stepshell_access::ApiError>,
        what: &str,
    ) -> Result<T, HttpError> {
        let opened = self.or_end(opened)?;
        self.started = Some(Instant::now());
        self.caller.app.metrics.open_terminals.inc();
        let deed = format!("opened a {what} in container {}", self.entry.container);
        self.caller.app.auditor.record_on(
            self.pod.object_ref(&()),
            Action::ExecStarted,
            &self.entry,
            &deed,
        );
        // A held terminal would otherwise keep the whole pod in memory.
        self.pod = Pod {
            metadata: kube::api::ObjectMeta {
                uid: self.pod.uid(),
                ..Default::default()
            },
            ..Default::default()
        };
        Ok(opened)
    }

    /// For a command that was killed or cut off: says whether its pod or container went from under it.
    pub fn explainer(&self) -> impl AsyncFnOnce(Outcome) -> Ending + use<> {
        let (user, entry, uid) = (self.user.clone(), self.entry.clone(), self.pod.uid());
        async move |outcome| {
            let AuditEntry {
                namespace,
                pod: name,
                container,
                ..
            } = &entry;
            for _ in 0..if matches!(outcome, Outcome::Exited(..=128) | Outcome::NoSuchProgram(_)) {
                0
            } else {
                STATUS_LOOKS
            } {
                match user.pod(namespace, name, uid.as_deref()).await {
                    Ok(pod) if pod.metadata.deletion_timestamp.is_some() => {
                        return HttpError::new(404, format!("pod {name} is being deleted")).into();
                    }
                    Ok(pod) if !pod::is_running(&pod, container) => {
                        return Ending::broken(format!(
                            "container {container} of pod {name} has ended"
                        ));
                    }
                    Ok(_) => tokio::time::sleep(STATUS_LOOK_INTERVAL).await,
                    Err(gone) if gone.is_not_found() => {
                        return HttpError::new(404, format!("pod {name} is gone")).into();
                    }
                    Err(_) => break,
                }
            }
            outcome.into()
        }
    }

    /// Makes an error the session's ending, and passes it on.
    pub fn or_end<T>(&mut self, result: Result<T, impl Into<HttpError>>) -> Result<T, HttpError> {
        result
            .map_err(Into::into)
            .inspect_err(|error| self.ending = error.clone().into())
    }

    /// Keeps the claim alive, and returns when something other than the command or the client ends the session.
    pub async fn interruption(&mut self) -> Ending {
        tokio::select! {
            ending = self.tracked.until(ended_elsewhere) => ending.unwrap_or_else(Ending::session_deleted),
            () = self.claim.keep_until_deleted(&self.traffic) => Ending::session_deleted(),
            refusal = until_refused(&self.user, &self.entry) => refusal.into(),
            () = self.caller.expiry() => HttpError::new(401, "your login has expired; log in again").into(),
            () = self.caller.app.closing.cancelled() => Ending::broken("the stepshell server is restarting; connect again"),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let (app, message, exit_code) = (
            &self.caller.app,
            self.ending.describe(),
            self.ending.exit_code,
        );
        if let Some(started) = self.started {
            app.metrics.open_terminals.dec();
            let (sent_in, sent_out) = self.traffic.totals();
            let entry = self
                .entry
                .clone()
                .with("duration", started.elapsed().as_secs_f64())
                .with("bytes_in", sent_in)
                .with("bytes_out", sent_out);
            app.auditor.record(
                Action::ExecEnded,
                &entry.with("exit_code", exit_code).with("reason", &message),
            );
        }
        let (claim, traffic) = (self.claim.clone(), self.traffic.clone());
        app.terminals
            .spawn(async move { claim.close(&traffic, &message, exit_code).await });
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
