//! Running a command in a container.
//!
//! Input and output are separate halves, so that a flood of output never holds up a Ctrl-C.

mod outcome;

use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use futures::{Sink, SinkExt, Stream, StreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::api::AttachParams;
use tokio_tungstenite::tungstenite::{Error as SocketError, Message};

pub use self::outcome::Outcome;
use crate::{ApiError, UserClient, within_deadline};

// Each frame starts with the number of its channel.
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;
const RESIZE: u8 = 4;
const CLOSE: u8 = 255;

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

pub struct ExecInput(Pin<Box<dyn Sink<Message, Error = SocketError> + Send>>);

pub struct ExecOutput(Pin<Box<dyn Stream<Item = Result<Message, SocketError>> + Send>>);

#[derive(Debug)]
pub enum ExecEvent {
    /// With a terminal, stderr too.
    Output(Bytes),
    Errors(Bytes),
    Ended(Outcome),
}

impl UserClient {
    pub async fn open(&self, target: ContainerAddress<'_>, command: &[String], tty: bool) -> Result<Exec, ApiError> {
        self.exec(
            target,
            command,
            if tty { AttachParams::interactive_tty() } else { AttachParams::default().stdin(true) },
        )
        .await
    }

    /// Runs a short command to its end, and returns the start of what it printed.
    pub async fn run(&self, target: ContainerAddress<'_>, command: &[String]) -> Result<(Outcome, String), ApiError> {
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
        let too_slow =
            |_| ApiError::new(504, format!("a command in pod {} did not end within {COMMAND_DEADLINE:?}", target.pod));
        let outcome = tokio::time::timeout(COMMAND_DEADLINE, until_end).await.map_err(too_slow)?;
        Ok((outcome, String::from_utf8_lossy(&printed).into_owned()))
    }

    async fn exec(
        &self,
        target: ContainerAddress<'_>,
        command: &[String],
        params: AttachParams,
    ) -> Result<Exec, ApiError> {
        self.require_exec_right(target.namespace, target.pod).await?;
        let request = kube::core::Request::new(self.api::<Pod>(target.namespace).resource_url())
            .exec(target.pod, command, &params.container(target.container))
            .map_err(kube::Error::BuildRequest)?;
        let (sink, stream) = within_deadline(self.client.connect(request)).await?.into_stream().split();
        Ok(Exec { input: ExecInput(Box::pin(sink)), output: ExecOutput(Box::pin(stream)) })
    }
}

/// Send errors are not reported here: a broken socket also ends the output half, which says why.
impl ExecInput {
    pub async fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(INPUT_CHUNK) {
            self.send(STDIN, chunk).await;
        }
    }

    /// The command reads the end of its input, and its output goes on.
    pub async fn close(&mut self) {
        self.send(CLOSE, &[STDIN]).await;
    }

    pub async fn resize(&mut self, columns: u16, rows: u16) {
        self.send(RESIZE, format!(r#"{{"Width":{columns},"Height":{rows}}}"#).as_bytes()).await;
    }

    pub async fn keep_alive(&mut self) {
        self.0.send(Message::Ping(Bytes::new())).await.ok();
    }

    async fn send(&mut self, channel: u8, payload: &[u8]) {
        self.0.send(Message::Binary([&[channel], payload].concat().into())).await.ok();
    }
}

impl ExecOutput {
    /// Safe to cancel: nothing is held between calls.
    pub async fn next(&mut self) -> ExecEvent {
        while let Some(Ok(message)) = self.0.next().await {
            let Message::Binary(frame) = message else { continue };
            match frame.split_first() {
                Some((_, [])) | None => {}
                Some((&STDOUT, _)) => return ExecEvent::Output(frame.slice(1..)),
                Some((&STDERR, _)) => return ExecEvent::Errors(frame.slice(1..)),
                Some((&STATUS, status)) => return ExecEvent::Ended(Outcome::from_status(status)),
                Some(_) => {}
            }
        }
        ExecEvent::Ended(Outcome::Lost)
    }
}
