//! `/ws/exec`: creates a ShellSession as the caller, claims it, and bridges the socket to an exec.

mod bridge;
mod claim;
mod protocol;

use std::time::Instant;

use actix_web::{HttpRequest, HttpResponse, web};
use actix_ws::{AggregatedMessageStream, Session};
use kube::{Resource, ResourceExt};
use serde::Deserialize;
use stepshell_access::{Action, AuditEntry, ContainerAddress};
use stepshell_crds::{MAX_ARGUMENT_CHARS, ObjectReference, ShellSession, ShellSessionSpec};

use self::bridge::Traffic;
pub(crate) use self::claim::Claims;
use self::protocol::Ending;
use crate::app::App;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::names::{self, Name};
use crate::requests::{RECORD_TTL_SECONDS, name_after};

/// One message may hold a large paste.
const MAX_MESSAGE_BYTES: usize = 2 << 20;

#[derive(Deserialize)]
struct Query {
    ns: Name,
    pod: Name,
    #[serde(default, deserialize_with = "names::optional")]
    container: Option<Name>,
    #[serde(default)]
    cmd: String,
}

/// A browser cannot read why a handshake failed, so the socket is accepted first and refusals are sent through it.
pub(crate) async fn open(
    app: web::Data<App>,
    request: HttpRequest,
    body: web::Payload,
) -> Result<HttpResponse, HttpError> {
    let (response, socket, incoming) =
        actix_ws::handle(&request, body).map_err(|error| HttpError::new(400, error.to_string()))?;
    let incoming =
        incoming.max_frame_size(MAX_MESSAGE_BYTES).aggregate_continuations().max_continuation_size(MAX_MESSAGE_BYTES);
    let terminals = app.terminals.clone();
    actix_web::rt::spawn(terminals.track_future(async move {
        let ending = serve(&app, &request, socket.clone(), incoming).await.unwrap_or_else(Ending::from);
        ending.announce(socket).await;
    }));
    Ok(response)
}

async fn serve(
    app: &App,
    request: &HttpRequest,
    socket: Session,
    incoming: AggregatedMessageStream,
) -> Result<Ending, HttpError> {
    let caller = Caller::of(request)?;
    let query = web::Query::<Query>::from_query(request.query_string())
        .map_err(|error| HttpError::new(400, error.to_string()))?;
    let mut tracked = app.sessions.submit(&caller, &query.ns, new_session(&caller, &query)?).await?;
    let session = tracked.latest();
    let claim = app.claims.claim(&session).await?;
    let traffic = Traffic::default();
    let status = session.status.clone().unwrap_or_default();
    let container = status.container.unwrap_or_default();
    let command = if session.spec.command.is_empty() { &app.settings.default_command } else { &session.spec.command };
    let entry = AuditEntry {
        pod: query.pod.to_string(),
        container: container.clone(),
        command: command.clone(),
        ..caller.audit_entry_for(&session)
    };
    let mut started = None;

    let terminal = async {
        let user = caller.on_behalf_of(&session);
        // An exec goes by name, so this is the nearest that we can come to tying it to the pod that was resolved.
        let pod = user.pod(&query.ns, &query.pod, status.pod_uid.as_deref()).await?;
        let exec = user
            .open_terminal(ContainerAddress { namespace: &query.ns, pod: &query.pod, container: &container }, command)
            .await?;
        started = Some(Instant::now());
        app.metrics.open_terminals.inc();
        app.auditor.record_on(
            pod.object_ref(&()),
            Action::ExecStarted,
            &entry,
            &format!("opened a terminal in container {container}"),
        );
        Ok::<_, HttpError>(bridge::run(&session.name_any(), socket, incoming, exec, &traffic).await)
    };
    let ending = tokio::select! {
        ending = terminal => ending.unwrap_or_else(Ending::from),
        ending = tracked.until(ended_elsewhere) => ending.unwrap_or_else(Ending::session_deleted),
        () = claim.keep_until_deleted(&traffic) => Ending::session_deleted(),
        () = caller.expiry() => HttpError::new(401, "your login has expired; log in again").into(),
        () = app.closing.cancelled() => Ending::broken("the stepshell server is restarting; connect again"),
    };
    if let Some(started) = started {
        app.metrics.open_terminals.dec();
        let (typed, shown) = traffic.totals();
        let entry =
            entry.with("duration", started.elapsed().as_secs_f64()).with("bytes_in", typed).with("bytes_out", shown);
        app.auditor
            .record(Action::ExecEnded, &entry.with("exit_code", ending.exit_code).with("reason", ending.describe()));
    }
    // The user need not wait for the bookkeeping.
    let (message, exit_code) = (ending.describe(), ending.exit_code);
    app.terminals.spawn(async move { claim.close(&traffic, &message, exit_code).await });
    Ok(ending)
}

fn ended_elsewhere(session: &ShellSession) -> Option<Ending> {
    let status = session.status.as_ref()?;
    if status.connection.as_ref().is_some_and(|connection| connection.logged_out) {
        return Some(HttpError::new(401, claim::LOGGED_OUT).into());
    }
    status.progress.finished_at.as_ref().map(|_| Ending::broken(status.progress.message.clone().unwrap_or_default()))
}

fn new_session(caller: &Caller, query: &Query) -> Result<ShellSession, HttpError> {
    if query.cmd.chars().count() > MAX_ARGUMENT_CHARS {
        return Err(HttpError::new(
            400,
            format!("cmd is longer than {MAX_ARGUMENT_CHARS} characters; open a shell and paste it there"),
        ));
    }
    let spec = ShellSessionSpec {
        requester: Some(caller.identity.to_requester()),
        pod_ref: ObjectReference { name: query.pod.to_string(), uid: None },
        container: query.container.as_deref().map(str::to_owned),
        command: if query.cmd.is_empty() { Vec::new() } else { ["sh", "-c", &query.cmd].map(str::to_owned).into() },
        debug: None,
        ttl_seconds_after_finished: Some(RECORD_TTL_SECONDS),
    };
    Ok(ShellSession::new(&name_after(&query.pod), spec))
}
