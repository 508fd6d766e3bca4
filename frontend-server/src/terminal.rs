//! `/ws/exec`: opens a terminal, or brings a client back to one, on whichever replica holds it.

mod backlog;
mod client;
mod hold;
mod protocol;
mod relay;

use std::collections::HashMap;

use actix_web::{HttpRequest, HttpResponse, web};
use kube::ResourceExt;
use parking_lot::Mutex;
use serde::Deserialize;
use stepshell_access::Size;
use stepshell_crds::{
    DebugContainer, MAX_ARGUMENT_CHARS, ObjectReference, ShellSession, ShellSessionSpec,
};
use tokio::sync::mpsc;

use self::client::Client;
pub(crate) use self::protocol::{ClientMessage, ServerMessage};
use crate::auth::Auth;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::names::{self, Name};
use crate::session::{self, Ending, Session, Sessions};
use crate::settings::TerminalSettings;
use crate::shutdown::Shutdown;

/// The terminals that this replica holds.
pub(crate) struct Terminals {
    settings: TerminalSettings,
    shutdown: Shutdown,
    /// Where a returning client is sent, by its session's UID.
    open: Mutex<HashMap<String, mpsc::Sender<Client>>>,
}

impl Terminals {
    pub fn new(settings: TerminalSettings, shutdown: Shutdown) -> Self {
        Self {
            settings,
            shutdown,
            open: Mutex::default(),
        }
    }
}

#[derive(Deserialize)]
struct Query {
    ns: Name,
    #[serde(default, deserialize_with = "names::optional")]
    pod: Option<Name>,
    #[serde(default, deserialize_with = "names::optional")]
    container: Option<Name>,
    #[serde(default)]
    cmd: String,
    /// Through a debug container.
    #[serde(default)]
    debug: bool,
    #[serde(default, deserialize_with = "names::optional")]
    session: Option<Name>,
    /// How much output the client has had.
    offset: Option<u64>,
    /// The client will acknowledge what it has shown.
    #[serde(default)]
    acks: bool,
    cols: Option<u16>,
    rows: Option<u16>,
}

enum Plan {
    Create(Box<ShellSessionSpec>),
    Adopt(Box<ShellSession>),
    Rejoin(mpsc::Sender<Client>),
    /// Another replica has accepted the socket.
    Relayed(HttpResponse),
}

/// A browser cannot read why a handshake failed, so the socket is accepted first and refusals are sent through it.
pub(crate) async fn open(
    terminals: web::Data<Terminals>,
    sessions: web::Data<Sessions>,
    auth: web::Data<Auth>,
    request: HttpRequest,
    body: web::Payload,
) -> Result<HttpResponse, HttpError> {
    let mut body = Some(body);
    let planned = match plan(&terminals, &auth, &request, &mut body).await {
        Ok((_, _, Plan::Relayed(response))) => return Ok(response),
        other => other,
    };
    let (response, mut client) = Client::accept(
        &request,
        body.ok_or_else(|| HttpError::new(500, "the socket was given away"))?,
    )?;
    let shutdown = terminals.shutdown.clone();
    shutdown.spawn_local(async move {
        let (caller, query, plan) = match planned {
            Ok(planned) => planned,
            Err(refusal) => return client.dismiss(refusal.into()).await,
        };
        client.describe(
            query
                .cols
                .zip(query.rows)
                .map(|(cols, rows)| Size { cols, rows }),
            query.offset,
            query.acks,
        );
        let session = match plan {
            Plan::Create(spec) => sessions.create(&caller, &query.ns, *spec).await,
            Plan::Adopt(object) => sessions.adopt(&caller, &object).await,
            Plan::Rejoin(terminal) => match terminal.send(client).await {
                Ok(()) => return,
                Err(unsent) => {
                    return unsent
                        .0
                        .dismiss(HttpError::new(404, "the session has just ended").into())
                        .await;
                }
            },
            Plan::Relayed(_) => return,
        };
        match session {
            Ok(session) => serve(&terminals, session, client).await,
            Err(refusal) => client.dismiss(refusal.into()).await,
        }
    });
    Ok(response)
}

async fn plan(
    terminals: &Terminals,
    auth: &Auth,
    request: &HttpRequest,
    body: &mut Option<web::Payload>,
) -> Result<(Caller, Query, Plan), HttpError> {
    let caller = Caller::of(request)?;
    let query = web::Query::<Query>::from_query(request.query_string())
        .map_err(|error| HttpError::new(400, error.to_string()))?
        .into_inner();
    let Some(name) = &query.session else {
        let spec = new_session(&query)?;
        return Ok((caller, query, Plan::Create(spec.into())));
    };
    let object = session::find_own(&caller, &query.ns, name).await?;
    let Some(connection) = object
        .status
        .as_ref()
        .and_then(|status| status.connection.as_ref())
    else {
        return Ok((caller, query, Plan::Adopt(object.into())));
    };
    // A terminal ends with the login that opened it, so it cannot pass to another.
    if connection.login != caller.login_id() {
        return Err(HttpError::new(
            403,
            format!(
                "ShellSession {} was opened under another login; open a new one",
                &**name
            ),
        ));
    }
    let held_here = terminals
        .open
        .lock()
        .get(&object.uid().unwrap_or_default())
        .cloned();
    let plan = match held_here {
        Some(terminal) => Plan::Rejoin(terminal),
        None => Plan::Relayed(
            relay::to_holder(
                auth,
                &terminals.shutdown,
                request,
                connection.holder.as_deref(),
                body,
            )
            .await?,
        ),
    };
    Ok((caller, query, plan))
}

fn new_session(query: &Query) -> Result<ShellSessionSpec, HttpError> {
    if query.cmd.chars().count() > MAX_ARGUMENT_CHARS {
        return Err(HttpError::new(
            400,
            format!(
                "cmd is longer than {MAX_ARGUMENT_CHARS} characters; open a shell and paste it there"
            ),
        ));
    }
    Ok(ShellSessionSpec {
        pod_ref: ObjectReference::named(
            query
                .pod
                .as_ref()
                .ok_or_else(|| HttpError::new(400, "give pod, or session"))?,
        ),
        container: query.container.as_deref().map(str::to_owned),
        command: if query.cmd.is_empty() {
            Vec::new()
        } else {
            ["sh", "-c", &query.cmd].map(str::to_owned).into()
        },
        debug: query.debug.then(DebugContainer::default),
        ..Default::default()
    })
}

async fn serve(terminals: &Terminals, mut session: Session, mut client: Client) {
    let (uid, (door, arrivals)) = (session.object().uid().unwrap_or_default(), mpsc::channel(1));
    terminals.open.lock().insert(uid.clone(), door);
    let (ending, last_client): (Ending, _) = match session.open_terminal(client.first_size()).await
    {
        Ok(terminal) => {
            hold::run(
                terminals.settings,
                &terminals.shutdown,
                &mut session,
                terminal,
                client,
                arrivals,
            )
            .await
        }
        Err(ending) => (ending, Some(client)),
    };
    terminals.open.lock().remove(&uid);
    session.end(ending.clone());
    if let Some(client) = last_client {
        client.dismiss(ending).await;
    }
}
