//! `/ws/exec`: creates a ShellSession as the caller, claims it, and bridges the socket to an exec.

mod bridge;
mod protocol;

use actix_web::{HttpRequest, HttpResponse, web};
use actix_ws::AggregatedMessageStream;
use serde::Deserialize;
use stepshell_crds::{MAX_ARGUMENT_CHARS, ObjectReference, ShellSessionSpec};

use crate::app::App;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::names::{self, Name};
use crate::session::{Ending, Session};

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
        let ending = serve(&request, socket.clone(), incoming).await.unwrap_or_else(Ending::from);
        protocol::announce(ending, socket).await;
    }));
    Ok(response)
}

async fn serve(
    request: &HttpRequest,
    socket: actix_ws::Session,
    incoming: AggregatedMessageStream,
) -> Result<Ending, HttpError> {
    let caller = Caller::of(request)?;
    let query = web::Query::<Query>::from_query(request.query_string())
        .map_err(|error| HttpError::new(400, error.to_string()))?;
    let mut session = Session::create(&caller, &query.ns, new_session(&query)?).await?;
    let (name, command, traffic) = (session.name(), session.command().to_vec(), session.traffic.clone());
    let exec = session.exec(&command, true).await?;
    session.ending = tokio::select! {
        ending = bridge::run(&name, socket, incoming, exec, &traffic) => ending,
        ending = session.interruption() => ending,
    };
    Ok(session.ending.clone())
}

fn new_session(query: &Query) -> Result<ShellSessionSpec, HttpError> {
    if query.cmd.chars().count() > MAX_ARGUMENT_CHARS {
        return Err(HttpError::new(
            400,
            format!("cmd is longer than {MAX_ARGUMENT_CHARS} characters; open a shell and paste it there"),
        ));
    }
    Ok(ShellSessionSpec {
        pod_ref: ObjectReference::named(&query.pod),
        container: query.container.as_deref().map(str::to_owned),
        command: if query.cmd.is_empty() { Vec::new() } else { ["sh", "-c", &query.cmd].map(str::to_owned).into() },
        ..Default::default()
    })
}
