//! Reading a terminal's output, without the wrapper's last token and the exit code after it.

use std::future::pending;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::sleep;

use super::watchdog::Watchdog;
use crate::exec::{ExecEvent, ExecOutput, Outcome};
use crate::token_finder::TokenFinder;

/// How long output that could be the start of the token is held back.
const HOLD_BACK: Duration = Duration::from_millis(20);
/// The wrapper pads the exit code to this width.
const CODE_DIGITS: usize = 3;

/// What a terminal's command prints, and how it ends. Dropping it hangs up.
pub struct TerminalOutput {
    exec: ExecOutput,
    stage: Stage,
    /// What came with the first token, and is yet to be looked at.
    unread: Option<Bytes>,
    watchdog: Option<Watchdog>,
}

/// What the next bytes from the exec are.
enum Stage {
    /// Output, to the end: there is no wrapper.
    Unwrapped,
    /// Output, up to the token that this finder looks for.
    BeforeToken(TokenFinder),
    /// The exit code, of which this much has come.
    AfterToken(Vec<u8>),
}

impl TerminalOutput {
    pub(super) fn wrapped(
        exec: ExecOutput,
        finder: TokenFinder,
        first_output: Bytes,
        watchdog: Watchdog,
    ) -> Self {
        Self {
            exec,
            stage: Stage::BeforeToken(finder),
            unread: Some(first_output),
            watchdog: Some(watchdog),
        }
    }

    pub(super) fn unwrapped(exec: ExecOutput, watchdog: Option<Watchdog>) -> Self {
        Self {
            exec,
            stage: Stage::Unwrapped,
            unread: None,
            watchdog,
        }
    }

    /// Waits for the next output. The error is how the command ended. Safe to cancel.
    pub async fn next(&mut self) -> Result<Bytes, Outcome> {
        loop {
            if let Some(outcome) = self.stage.outcome() {
                return Err(outcome);
            }
            let output = match self.unread.take() {
                Some(bytes) => self.stage.take_in(bytes),
                None => self.read().await?,
            };
            if !output.is_empty() {
                return Ok(output);
            }
        }
    }

    /// Whether the command was seen to end, so that all of its output has come.
    pub fn is_whole(&self) -> bool {
        matches!(self.stage, Stage::AfterToken(_))
    }

    /// Hangs up the command's processes, and waits until that is done.
    pub async fn hang_up(self) {
        if let Some(watchdog) = self.watchdog {
            watchdog.hang_up().await;
        }
    }

    /// Reads once, and returns the output that this yields, which may be none.
    async fn read(&mut self) -> Result<Bytes, Outcome> {
        tokio::select! {
            biased;
            event = self.exec.next() => match event {
                ExecEvent::Output(bytes) | ExecEvent::Errors(bytes) => Ok(self.stage.take_in(bytes)),
                ExecEvent::Ended(outcome) => Err(outcome),
            },
            held = self.stage.release_after_pause() => Ok(held),
            () = until_cut_off(self.watchdog.as_ref()) => Err(Outcome::Lost),
        }
    }
}

impl Stage {
    /// Takes the next bytes from the exec, and returns those that are the command's output.
    fn take_in(&mut self, bytes: Bytes) -> Bytes {
        match self {
            Self::Unwrapped => bytes,
            Self::BeforeToken(finder) => {
                let scanned = finder.scan(bytes);
                if let Some(code) = scanned.after {
                    *self = Self::AfterToken(code.into());
                }
                scanned.before
            }
            Self::AfterToken(code) => {
                code.extend(bytes);
                Bytes::new()
            }
        }
    }

    /// Gives out what the finder holds back, after a pause. With nothing held, it never returns.
    async fn release_after_pause(&mut self) -> Bytes {
        match self {
            Self::BeforeToken(finder) if finder.is_holding() => {
                sleep(HOLD_BACK).await;
                finder.release()
            }
            _ => pending().await,
        }
    }

    /// How the command ended, once all of its exit code has come.
    fn outcome(&self) -> Option<Outcome> {
        let Self::AfterToken(code) = self else {
            return None;
        };
        let digits = code.get(..CODE_DIGITS)?;
        match String::from_utf8_lossy(digits).parse() {
            Ok(code) => Some(Outcome::Exited(code)),
            Err(_) => Some(Outcome::Lost),
        }
    }
}

async fn until_cut_off(watchdog: Option<&Watchdog>) {
    match watchdog {
        Some(watchdog) => watchdog.until_cut_off().await,
        None => pending().await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exit_code_is_read_however_the_stream_is_split() {
        for (stream, expected) in [
            ("bye<token>042typed", Some(Outcome::Exited(42))),
            ("bye<token>04", None),
            ("bye<token>abc", Some(Outcome::Lost)),
        ] {
            for size in 1..=stream.len() {
                let mut stage = Stage::BeforeToken(TokenFinder::new("<token>"));
                let mut output = Vec::new();
                for chunk in stream.as_bytes().chunks(size) {
                    output.extend(stage.take_in(Bytes::from_static(chunk)));
                }
                assert_eq!(output, b"bye");
                assert_eq!(stage.outcome(), expected, "{stream} in pieces of {size}");
            }
        }
    }
}
