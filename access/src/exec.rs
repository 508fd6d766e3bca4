//! Running a command in a container.
//!
//! Input and output are separate halves, so that a flood of output never holds up a Ctrl-C.

mod outcome;
mod spdy;
mod websocket;

use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use futures::{Sink, SinkExt, Stream, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use kube::api::AttachParams;
use kube::core::Status;
use tokio::time::Instant;

pub use self::outcome::Outcome;
use crate::{ApiError, Size, UserClient, within_deadline};

// The channels, numbered as the WebSocket protocol has them.
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;
const RESIZE: u8 = 4;

/// The size in which kubectl sends input.
const INPUT_CHUNK: usize = 32 << 10;

/// Our own one-shot commands take milliseconds and print a line at most.
const COMMAND_DEADLINE: Duration = Duration::from_secs(15);
const MAX_COMMAND_OUTPUT: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub struct ContainerAddress<'a> {
    pub namespace: &'a str,
    pub pod: &'a str,
    pub container: &'a str,
}

pub struct Exec {
    pub input: ExecInput,
    pub output: ExecOutput,
}

pub struct ExecInput(Pin<Box<dyn Sink<Outgoing, Error = ()> + Send>>);

pub struct ExecOutput {
    frames: Pin<Box<dyn Stream<Item = Incoming> + Send>>,
    pub(crate) last_heard: Instant,
}

/// A channel and its bytes; none for a frame that only shows that the other side is alive.
type Incoming = Option<(u8, Bytes)>;

/// What either transport can send.
enum Outgoing {
    Data(u8, Bytes),
    EndOfInput,
    Ping,
}

#[derive(Debug)]
pub enum ExecEvent {
    /// With a terminal, stderr too.
    Output(Bytes),
    Errors(Bytes),
    Ended(Outcome),
}

impl UserClient {
    pub async fn open(
        &self,
        target: ContainerAddress<'_>,
        command: &[String],
        tty: bool,
    ) -> Result<Exec, ApiError> {
        self.exec(
            target,
            command,
            if tty {
                AttachParams::interactive_tty()
            } else {
                AttachParams::default().stdin(true)
            },
        )
        .await
    }

    /// Runs a short command to its end, and returns the start of what it printed.
    pub async fn run(
        &self,
        target: ContainerAddress<'_>,
        command: &[String],
    ) -> Result<(Outcome, String), ApiError> {
        let mut exec = self.exec(target, command, AttachParams::default()).await?;
        let mut printed = Vec::new();
        let until_end = async {
            loop {
                match exec.output.next().await {
                    ExecEvent::Output(bytes) | ExecEvent::Errors(bytes) => {
                        printed.extend(bytes.iter().take(MAX_COMMAND_OUTPUT - printed.len()))
                    }
                    ExecEvent::Ended(outcome) => return outcome,
                }
            }
        };
        let too_slow = |_| {
            ApiError::new(
                504,
                format!(
                    "a command in pod {} did not end within {COMMAND_DEADLINE:?}",
                    target.pod
                ),
            )
        };
        let outcome = tokio::time::timeout(COMMAND_DEADLINE, until_end)
            .await
            .map_err(too_slow)?;
        Ok((outcome, String::from_utf8_lossy(&printed).into_owned()))
    }

    /// WebSocket first. The API server authorizes that as `get`, so a role with only `create` needs SPDY, as old proxies do.
    async fn exec(
        &self,
        target: ContainerAddress<'_>,
        command: &[String],
        params: AttachParams,
    ) -> Result<Exec, ApiError> {
        self.require_exec_right(target.namespace, target.pod)
            .await?;
        let params = params.container(target.container);
        let pods = kube::core::Request::new(self.api::<Pod>(target.namespace).resource_url());
        let (address, _) = pods
            .exec(target.pod, command, &params)
            .map_err(kube::Error::BuildRequest)?
            .into_parts();
        let request = || {
            http::Request::builder()
                .uri(address.uri.clone())
                .header(http::header::CONNECTION, "Upgrade")
        };
        match self.upgrade(websocket::handshake(request())).await {
            Ok(connection) => Ok(websocket::open(connection).await),
            Err(refusal) if matches!(refusal.code, 404 | 504) => Err(refusal),
            Err(_) => spdy::open(self.upgrade(spdy::handshake(request())).await?, &params).await,
        }
    }

    async fn upgrade(
        &self,
        request: http::request::Builder,
    ) -> Result<TokioIo<Upgraded>, ApiError> {
        within_deadline(async {
            let response = self
                .client
                .send(
                    request
                        .body(kube::client::Body::empty())
                        .map_err(kube::Error::HttpError)?,
                )
                .await?;
            let code = response.status();
            if code == http::StatusCode::SWITCHING_PROTOCOLS {
                return hyper::upgrade::on(response)
                    .await
                    .map(TokioIo::new)
                    .map_err(kube::Error::HyperError);
            }
            let body = response.into_body().collect_bytes().await?;
            let message = serde_json::from_slice::<Status>(&body).map_or_else(
                |_| format!("the exec was answered with {code}"),
                |status| status.message,
            );
            Err(kube::Error::Api(Box::new(Status {
                code: if code.is_success() {
                    502
                } else {
                    code.as_u16()
                },
                message,
                ..Default::default()
            })))
        })
        .await
    }
}

impl Exec {
    fn over(
        sink: impl Sink<Outgoing, Error = ()> + Send + 'static,
        frames: impl Stream<Item = Incoming> + Send + 'static,
    ) -> Self {
        Self {
            input: ExecInput(Box::pin(sink)),
            output: ExecOutput {
                frames: Box::pin(frames),
                last_heard: Instant::now(),
            },
        }
    }
}

/// Send errors are not reported here: a broken socket also ends the output half, which says why.
impl ExecInput {
    pub async fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(INPUT_CHUNK) {
            self.0
                .send(Outgoing::Data(STDIN, Bytes::copy_from_slice(chunk)))
                .await
                .ok();
        }
    }

    /// The command reads the end of its input, and its output goes on.
    pub async fn close(&mut self) {
        self.0.send(Outgoing::EndOfInput).await.ok();
    }

    pub async fn resize(&mut self, Size { cols, rows }: Size) {
        self.0
            .send(Outgoing::Data(
                RESIZE,
                format!(r#"{{"Width":{cols},"Height":{rows}}}"#).into(),
            ))
            .await
            .ok();
    }

    pub async fn keep_alive(&mut self) {
        self.0.send(Outgoing::Ping).await.ok();
    }
}

impl ExecOutput {
    /// Safe to cancel: nothing is held between calls.
    pub async fn next(&mut self) -> ExecEvent {
        while let Some(frame) = self.frames.next().await {
            self.last_heard = Instant::now();
            match frame.filter(|(_, bytes)| !bytes.is_empty()) {
                Some((STDOUT, bytes)) => return ExecEvent::Output(bytes),
                Some((STDERR, bytes)) => return ExecEvent::Errors(bytes),
                Some((STATUS, status)) => return ExecEvent::Ended(Outcome::from_status(&status)),
                _ => {}
            }
        }
        ExecEvent::Ended(Outcome::Lost)
    }
}
