//! An open exec. Its input and output are separate halves, so that a flood of output never holds up
//! a Ctrl-C.

use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use futures::{Sink, SinkExt, Stream, StreamExt};
use tokio::time::Instant;

use super::frames::{Channel, Incoming, Outgoing};
use super::outcome::Outcome;
use crate::size::Size;

/// The size in which kubectl sends input.
const INPUT_CHUNK_BYTES: usize = 32 << 10;

pub struct Exec {
    pub input: ExecInput,
    pub output: ExecOutput,
}

impl Exec {
    /// Makes an exec of a transport's two directions. `incoming` ends when the connection does.
    pub(super) fn over(
        outgoing: impl Sink<Outgoing> + Send + 'static,
        incoming: impl Stream<Item = Incoming> + Send + 'static,
    ) -> Self {
        Self {
            input: ExecInput {
                frames: Box::pin(outgoing.sink_map_err(drop)),
                is_broken: false,
            },
            output: ExecOutput {
                frames: Box::pin(incoming),
                last_heard: Instant::now(),
            },
        }
    }
}

/// The half that writes to the command.
///
/// It reports no errors: a broken socket also ends the output half, which says why.
pub struct ExecInput {
    frames: Pin<Box<dyn Sink<Outgoing, Error = ()> + Send>>,
    /// A sink that has failed must not be used again: this one would panic.
    is_broken: bool,
}

impl ExecInput {
    pub async fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(INPUT_CHUNK_BYTES) {
            let chunk = Bytes::copy_from_slice(chunk);
            self.send(Outgoing::Data(Channel::Stdin, chunk)).await;
        }
    }

    /// Ends the command's input. Its output goes on.
    pub async fn close(&mut self) {
        self.send(Outgoing::EndOfInput).await;
    }

    pub async fn resize(&mut self, size: Size) {
        let json = format!(r#"{{"Width":{},"Height":{}}}"#, size.cols, size.rows);
        self.send(Outgoing::Data(Channel::Resize, json.into()))
            .await;
    }

    /// Sends a ping, so that no proxy takes the connection for idle.
    pub async fn keep_alive(&mut self) {
        self.send(Outgoing::Ping).await;
    }

    async fn send(&mut self, frame: Outgoing) {
        if !self.is_broken {
            self.is_broken = self.frames.send(frame).await.is_err();
        }
    }
}

/// The half that reads from the command.
pub struct ExecOutput {
    frames: Pin<Box<dyn Stream<Item = Incoming> + Send>>,
    last_heard: Instant,
}

#[derive(Debug)]
pub enum ExecEvent {
    /// Bytes from stdout and, with a terminal, from stderr too.
    Output(Bytes),
    /// Bytes from stderr.
    Errors(Bytes),
    Ended(Outcome),
}

impl ExecOutput {
    /// Waits for output or the end. Safe to cancel: nothing is held between calls.
    pub async fn next(&mut self) -> ExecEvent {
        while let Some(frame) = self.frames.next().await {
            self.last_heard = Instant::now();
            let Incoming::Data(channel, bytes) = frame else {
                continue;
            };
            if bytes.is_empty() {
                continue;
            }
            match channel {
                Channel::Stdout => return ExecEvent::Output(bytes),
                Channel::Stderr => return ExecEvent::Errors(bytes),
                Channel::Status => return ExecEvent::Ended(Outcome::from_status(&bytes)),
                Channel::Stdin | Channel::Resize => {}
            }
        }
        ExecEvent::Ended(Outcome::Lost)
    }

    /// How long ago the last frame of any kind was read.
    pub(crate) fn silence(&self) -> Duration {
        self.last_heard.elapsed()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use futures::channel::mpsc;

    use super::*;

    #[test]
    fn input_to_a_broken_connection_is_dropped_however_much_follows() {
        let (closed, _) = mpsc::channel(1);
        let mut exec = Exec::over(closed, futures::stream::empty());
        for _ in 0..3 {
            assert_eq!(exec.input.write(b"typed").now_or_never(), Some(()));
        }
        let end = exec.output.next().now_or_never();
        assert!(matches!(end, Some(ExecEvent::Ended(Outcome::Lost))));
    }
}
