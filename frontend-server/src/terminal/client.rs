//! One client's socket, and how far it has come in the output.

use std::collections::VecDeque;
use std::time::Duration;

use actix_web::web::{self, Bytes};
use actix_web::{HttpRequest, HttpResponse};
use actix_ws::{AggregatedMessage, CloseCode, CloseReason, ProtocolError};
use futures::FutureExt;
use stepshell_access::Size;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::protocol::{ClientMessage, ServerMessage};
use crate::error::HttpError;
use crate::session::Ending;

/// One message may hold a large paste.
const MAX_MESSAGE_BYTES: usize = 2 << 20;
/// Output that is sent and not yet shown. All of it must be read before a Ctrl-C shows any effect.
const WINDOW: u64 = 128 << 10;
/// A client that sends no acknowledgements answers pings, in order, and so tells how far it has read.
const BYTES_PER_PING: u64 = WINDOW / 4;
/// The last frames queue behind output, and a client that reads nothing must not hold its task forever.
const FAREWELL_DEADLINE: Duration = Duration::from_secs(30);
const INCOMING_QUEUE: usize = 4;

pub(super) enum Heard {
    Input(Bytes),
    EndOfInput,
    Resize(Size),
    /// It said that it is done.
    Left,
    /// It may come back.
    Dropped,
    Misbehaved(String),
    Nothing,
}

pub(super) struct Client {
    pub socket: actix_ws::Session,
    incoming: mpsc::Receiver<Result<AggregatedMessage, ProtocolError>>,
    early: VecDeque<Heard>,
    pub size: Option<Size>,
    /// Where it asked to start.
    pub offset: Option<u64>,
    sends_acks: bool,
    /// None until it has shown that it tells.
    pub acknowledged: Option<u64>,
    pinged_at: u64,
    /// What its pongs say that it has read.
    answered: Option<u64>,
    pub last_heard: Instant,
}

impl Client {
    pub fn accept(
        request: &HttpRequest,
        body: web::Payload,
    ) -> Result<(HttpResponse, Self), HttpError> {
        let (response, socket, incoming) = actix_ws::handle(request, body)
            .map_err(|error| HttpError::new(400, error.to_string()))?;
        let mut stream = incoming
            .max_frame_size(MAX_MESSAGE_BYTES)
            .aggregate_continuations()
            .max_continuation_size(MAX_MESSAGE_BYTES);
        // The stream cannot leave this worker's thread, and the terminal may be on another.
        let (sender, incoming) = mpsc::channel(INCOMING_QUEUE);
        actix_web::rt::spawn(async move {
            while let Some(message) =
                tokio::select! { message = stream.recv() => message, () = sender.closed() => None }
            {
                let is_last = message.is_err();
                if sender.send(message).await.is_err() || is_last {
                    break;
                }
            }
        });
        Ok((
            response,
            Self {
                socket,
                incoming,
                early: VecDeque::new(),
                size: None,
                offset: None,
                sends_acks: false,
                acknowledged: None,
                pinged_at: 0,
                answered: None,
                last_heard: Instant::now(),
            },
        ))
    }

    pub fn describe(&mut self, size: Option<Size>, offset: Option<u64>, sends_acks: bool) {
        (self.size, self.offset, self.sends_acks) = (size, offset, sends_acks);
    }

    /// A resize that was sent right after connecting has arrived by now, while the session was being made.
    pub fn first_size(&mut self) -> Option<Size> {
        while self.early.len() < INCOMING_QUEUE
            && let Some(message) = self.incoming.recv().now_or_never()
        {
            let heard = self.interpret(message);
            self.early.push_back(heard);
        }
        self.size
    }

    pub fn welcome(&mut self, ready: &ServerMessage, offset: u64) {
        self.say(ready);
        self.acknowledged = self.sends_acks.then_some(offset);
        self.last_heard = Instant::now();
        self.mark(offset);
    }

    pub fn window(&self, sent: u64) -> u64 {
        self.acknowledged.map_or(u64::MAX, |shown| {
            WINDOW.saturating_sub(sent.saturating_sub(shown))
        })
    }

    pub fn has_been_sent(&mut self, offset: u64) {
        if !self.sends_acks && offset >= self.pinged_at + BYTES_PER_PING {
            self.mark(offset);
        }
    }

    /// Whether it has read up to `offset`; if not yet, it is asked. One that answers no pings is taken at its word.
    pub fn confirms(&mut self, offset: u64) -> bool {
        let has_read = self.answered.is_none_or(|read| read >= offset);
        if !has_read && self.pinged_at < offset {
            self.mark(offset);
        }
        has_read
    }

    pub fn ping(&mut self, offset: u64, interval: Duration) {
        self.mark(offset);
        if self.sends_acks {
            self.say(&ServerMessage::Alive {
                seconds: interval.as_secs(),
            });
        }
    }

    /// A full queue is traffic enough, and waiting on it would hold up typing.
    fn mark(&mut self, offset: u64) {
        if self
            .socket
            .ping(&offset.to_be_bytes())
            .now_or_never()
            .is_some()
        {
            self.pinged_at = offset;
        }
    }

    fn say(&mut self, message: &ServerMessage) {
        self.socket
            .text(serde_json::json!(message).to_string())
            .now_or_never();
    }

    /// Safe to cancel.
    pub async fn hear(&mut self) -> Heard {
        if let Some(early) = self.early.pop_front() {
            return early;
        }
        let message = self.incoming.recv().await;
        self.interpret(message)
    }

    fn interpret(&mut self, message: Option<Result<AggregatedMessage, ProtocolError>>) -> Heard {
        self.last_heard = Instant::now();
        match message {
            // A page that reloads says "going away". Scripts may not, so 4000 means the same.
            Some(Ok(AggregatedMessage::Close(Some(CloseReason {
                code: CloseCode::Away | CloseCode::Other(4000),
                ..
            }))))
            | None => Heard::Dropped,
            Some(Ok(AggregatedMessage::Close(_))) => Heard::Left,
            Some(Err(ProtocolError::Io(error))) if !error.to_string().contains("continuation") => {
                Heard::Dropped
            }
            Some(Err(ProtocolError::Overflow | ProtocolError::Io(_))) => {
                Heard::Misbehaved(format!(
                    "a message may hold at most {} MiB; send it in pieces",
                    MAX_MESSAGE_BYTES >> 20
                ))
            }
            Some(Err(error)) => {
                Heard::Misbehaved(format!("the client broke the protocol: {error}"))
            }
            Some(Ok(AggregatedMessage::Binary(bytes))) => Heard::Input(bytes),
            Some(Ok(AggregatedMessage::Text(text))) => match serde_json::from_str(&text) {
                Ok(ClientMessage::Resize(size)) => Heard::Resize(*self.size.insert(size)),
                Ok(ClientMessage::Ack { offset }) => self.acknowledge(Some(offset)),
                Ok(ClientMessage::Eof) => Heard::EndOfInput,
                Ok(ClientMessage::Unknown) => Heard::Nothing,
                Err(error) => Heard::Misbehaved(format!(
                    "a text frame must be a JSON message, and input a binary frame: {error}"
                )),
            },
            Some(Ok(AggregatedMessage::Pong(payload))) => {
                self.answered = self
                    .answered
                    .max(payload[..].try_into().ok().map(u64::from_be_bytes));
                self.acknowledge(self.answered.filter(|_| !self.sends_acks))
            }
            Some(Ok(AggregatedMessage::Ping(payload))) => {
                self.socket.pong(&payload).now_or_never();
                Heard::Nothing
            }
        }
    }

    fn acknowledge(&mut self, offset: Option<u64>) -> Heard {
        self.acknowledged = self.acknowledged.max(offset);
        Heard::Nothing
    }

    /// A close frame's reason holds 123 bytes, less than most refusals, so the words go in a frame before it.
    pub async fn dismiss(mut self, ending: Ending) {
        let exit = ServerMessage::Exit {
            code: ending.exit_code.unwrap_or(-1),
            error: &ending.error,
            reason: ending.reason.map(|reason| reason.as_str()),
        };
        let farewell = async {
            self.socket
                .text(serde_json::json!(exit).to_string())
                .await?;
            self.socket
                .clone()
                .close(Some(CloseReason::from(CloseCode::from(ending.close_code))))
                .await?;
            // Closing a connection with unread pongs in it would reset it, and take our last frames along.
            while !matches!(
                self.hear().await,
                Heard::Left | Heard::Dropped | Heard::Misbehaved(_)
            ) {}
            Ok::<_, actix_ws::Closed>(())
        };
        tokio::time::timeout(FAREWELL_DEADLINE, farewell).await.ok();
    }

    /// With no exit message, as the session goes on.
    pub fn drop_connection(self) {
        self.socket
            .close(Some(CloseCode::Away.into()))
            .now_or_never();
    }
}
