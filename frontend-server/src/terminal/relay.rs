//! Passing a returning client's socket on to the replica that holds its terminal, byte for byte.

use std::time::Duration;

use actix_web::{HttpRequest, HttpResponse, web};
use futures::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio_util::io::ReaderStream;

use crate::auth::Auth;
use crate::error::HttpError;
use crate::shutdown::Shutdown;

/// It stops a loop.
const RELAYED: &str = "x-stepshell-relayed";
/// The holder checks the login and the origin for itself.
const PASSED_ON: [&str; 7] = [
    "connection",
    "cookie",
    "host",
    "origin",
    "sec-websocket-key",
    "sec-websocket-version",
    "upgrade",
];
const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(5);
const BUFFER_BYTES: usize = 32 << 10;

/// Takes `body` only if it succeeds.
pub(super) async fn to_holder(
    auth: &Auth,
    shutdown: &Shutdown,
    request: &HttpRequest,
    holder: Option<&str>,
    body: &mut Option<web::Payload>,
) -> Result<HttpResponse, HttpError> {
    let gone = || {
        HttpError::new(
            404,
            "the server that held this terminal has gone; open a new one",
        )
    };
    let address = holder
        .filter(|_| !request.headers().contains_key(RELAYED))
        .and_then(|holder| auth.open_address(holder))
        .ok_or_else(gone)?;
    let client = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .tls_certs_only([])
        .build()
        .map_err(|_| gone())?;
    let mut outgoing = client
        .get(format!(
            "http://{address}{}?{}",
            request.path(),
            request.query_string()
        ))
        .header(RELAYED, "1");
    for (name, value) in request
        .headers()
        .iter()
        .filter(|(name, _)| PASSED_ON.contains(&name.as_str()))
    {
        outgoing = outgoing.header(name.as_str(), value.as_bytes());
    }
    let handshake = async {
        let answer = outgoing.send().await.ok()?;
        let accept = answer
            .headers()
            .get("sec-websocket-accept")?
            .as_bytes()
            .to_vec();
        Some((accept, answer.upgrade().await.ok()?))
    };
    let (accept, connection) = tokio::time::timeout(HANDSHAKE_DEADLINE, handshake)
        .await
        .ok()
        .flatten()
        .ok_or_else(gone)?;

    let ((from_holder, mut to_holder), mut body) =
        (tokio::io::split(connection), body.take().ok_or_else(gone)?);
    actix_web::rt::spawn(async move {
        while let Some(Ok(bytes)) = body.next().await
            && to_holder.write_all(&bytes).await.is_ok()
        {}
        to_holder.shutdown().await.ok();
    });
    // When this replica stops, the client goes to another.
    let output =
        ReaderStream::with_capacity(from_holder, BUFFER_BYTES).take_until(shutdown.begun());
    Ok(HttpResponse::SwitchingProtocols()
        .upgrade("websocket")
        .insert_header(("sec-websocket-accept", accept))
        .streaming(output))
}
