//! Moving bytes between a browser's socket and an exec. Each direction waits on its own receiver alone.

use std::time::Duration;

use actix_ws::{AggregatedMessage, AggregatedMessageStream, Session};
use stepshell_access::{Exec, ExecEvent, ExecInput, ExecOutput};
use tokio::time::{Instant, interval_at};

use super::protocol::{ClientMessage, ServerMessage};
use crate::session::{Ending, Traffic};

/// Under the 60 s after which load balancers drop a quiet connection.
const PING_INTERVAL: Duration = Duration::from_secs(25);

pub(super) async fn run(
    session: &str,
    mut socket: Session,
    incoming: AggregatedMessageStream,
    exec: Exec,
    traffic: &Traffic,
) -> Ending {
    if (ServerMessage::Ready { session }).send(&mut socket).await.is_err() {
        return Ending::left();
    }
    tokio::select! {
        ending = show(exec.output, socket.clone(), traffic) => ending,
        ending = listen(incoming, exec.input, socket, traffic) => ending,
    }
}

async fn show(mut output: ExecOutput, mut socket: Session, traffic: &Traffic) -> Ending {
    loop {
        match output.next().await {
            ExecEvent::Ended(outcome) => return outcome.into(),
            ExecEvent::Output(bytes) | ExecEvent::Errors(bytes) => {
                traffic.count_out(bytes.len());
                if socket.binary(bytes).await.is_err() {
                    return Ending::left();
                }
            }
        }
    }
}

async fn listen(
    mut incoming: AggregatedMessageStream,
    mut input: ExecInput,
    mut socket: Session,
    traffic: &Traffic,
) -> Ending {
    let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
    loop {
        let message = tokio::select! {
            message = incoming.recv() => message,
            _ = pings.tick() => {
                input.keep_alive().await;
                // A full queue is traffic enough, and waiting on it would hold up typing.
                futures::FutureExt::now_or_never(socket.ping(b""));
                continue;
            }
        };
        match message {
            None | Some(Ok(AggregatedMessage::Close(_))) => return Ending::left(),
            Some(Err(error)) => return Ending::broken(format!("the client broke the protocol: {error}")),
            Some(Ok(AggregatedMessage::Binary(bytes))) => {
                traffic.count_in(bytes.len());
                input.write(&bytes).await;
            }
            Some(Ok(AggregatedMessage::Text(text))) => match serde_json::from_str(&text) {
                Ok(ClientMessage::Resize { cols, rows }) => input.resize(cols, rows).await,
                Ok(ClientMessage::Unknown) => {}
                Err(error) => {
                    return Ending::broken(format!(
                        "a text frame must be a JSON message, and input a binary frame: {error}"
                    ));
                }
            },
            Some(Ok(AggregatedMessage::Ping(payload))) => drop(futures::FutureExt::now_or_never(socket.pong(&payload))),
            Some(Ok(AggregatedMessage::Pong(_))) => {}
        }
    }
}
