//! An interactive command that starts at the right size, loses no output, and leaves nothing behind.
//!
//! A plain exec gives none of those, so a [`Watchdog`] and a wrapper script go with it. The wrapper sets the size, marks
//! the environment, and prints a token before and after the command. It then stays alive, because the cluster can drop
//! what is still queued when an exec's process exits.

mod watchdog;

use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

pub use self::watchdog::Watchdog;
use crate::{
    ApiError, ContainerAddress, Exec, ExecEvent, ExecInput, ExecOutput, Marker, Outcome,
    UserClient, random_token,
};

const START_DEADLINE: Duration = Duration::from_secs(30);
/// How long output that could be the start of the token is held back.
const HOLD_BACK: Duration = Duration::from_millis(20);
const CODE_DIGITS: usize = 3;
const MAX_START_MESSAGE_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, Deserialize, schemars::JsonSchema, PartialEq)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

pub struct Launch<'a> {
    pub target: ContainerAddress<'a>,
    /// A shell for our two scripts. Where it is missing, the command runs without them.
    pub sh: &'a str,
    pub command: &'a [String],
    pub size: Option<Size>,
    pub ping_interval: Duration,
}

pub struct Terminal {
    pub input: ExecInput,
    pub output: TerminalOutput,
}

/// Dropping it hangs up.
pub struct TerminalOutput {
    exec: ExecOutput,
    marker: Option<Marker>,
    /// Read already, and yet to be looked at.
    unread: Option<Bytes>,
    /// What has followed the last token.
    code: Option<Vec<u8>>,
    watchdog: Option<Watchdog>,
}

impl UserClient {
    /// A command with no terminal, whose streams must stay as they are. Where `sh` is missing it has no watchdog.
    pub async fn open_streams(
        &self,
        launch: Launch<'_>,
    ) -> Result<(Exec, Option<Watchdog>), ApiError> {
        let (
            Launch {
                target,
                sh,
                command,
                ..
            },
            mark,
        ) = (&launch, random_token(20));
        let marking = [
            sh,
            "-c",
            r#"export STEPSHELL_SESSION="$0"; exec "$@""#,
            &mark,
        ]
        .map(str::to_owned);
        if !matches!(self.run(*target, &marking).await?, (Outcome::Exited(0), _)) {
            return Ok((self.open(*target, command, false).await?, None));
        }
        let has_started = CancellationToken::new();
        let _starting = has_started.clone().drop_guard();
        let watchdog = Watchdog::start(self.clone(), &launch, mark, has_started);
        Ok((
            self.open(*target, &[&marking[..], command].concat(), false)
                .await?,
            Some(watchdog),
        ))
    }

    /// Returns once the command is starting. The inner error is how it ended if it never did.
    pub async fn open_terminal(
        &self,
        launch: Launch<'_>,
    ) -> Result<Result<Terminal, Outcome>, ApiError> {
        let Launch {
            target,
            sh,
            command,
            size,
            ..
        } = launch;
        let (mark, Size { cols, rows }) =
            (random_token(20), size.unwrap_or(Size { cols: 0, rows: 0 }));
        let wrapper = [
            sh,
            "-c",
            include_str!("terminal/wrapper.sh"),
            &mark,
            &rows.to_string(),
            &cols.to_string(),
        ]
        .map(str::to_owned);
        let Exec {
            mut input,
            mut output,
        } = self
            .open(target, &[&wrapper[..], command].concat(), true)
            .await?;
        let has_started = CancellationToken::new();
        let watchdog = Watchdog::start(self.clone(), &launch, mark.clone(), has_started.clone());
        let starting = has_started.drop_guard();
        if let Some(size) = size {
            input.resize(size).await;
        }
        let mut marker = Marker::new(format!("\x1e{mark}"));
        let too_slow = |_| {
            ApiError::new(
                504,
                format!("the command did not start within {START_DEADLINE:?}"),
            )
        };
        match timeout(START_DEADLINE, until_token(&mut output, &mut marker))
            .await
            .map_err(too_slow)?
        {
            Ok(unread) => Ok(Ok(Terminal {
                input,
                output: TerminalOutput {
                    exec: output,
                    marker: Some(marker),
                    unread: Some(unread),
                    code: None,
                    watchdog: Some(watchdog),
                },
            })),
            Err(outcome) => {
                watchdog.call_off();
                drop(starting);
                if matches!(outcome, Outcome::NoSuchProgram(_))
                    && command.first().is_some_and(|program| program != sh)
                {
                    return Ok(Ok(Terminal::unwrapped(
                        self.open(target, command, true).await?,
                        None,
                    )));
                }
                Ok(Err(outcome))
            }
        }
    }
}

/// Returns what follows the token. What comes before it is an error's text, if anything.
async fn until_token(output: &mut ExecOutput, marker: &mut Marker) -> Result<Bytes, Outcome> {
    let mut said = Vec::new();
    loop {
        match output.next().await {
            ExecEvent::Output(bytes) | ExecEvent::Errors(bytes) => match marker.feed(bytes) {
                (_, Some(rest)) => return Ok(rest),
                (before, None) => {
                    said.extend(before.iter().take(MAX_START_MESSAGE_BYTES - said.len()))
                }
            },
            // Some runtimes say that a program is missing in its output, with an exit code.
            ExecEvent::Ended(Outcome::Exited(_)) => {
                return Err(Outcome::from_message(
                    String::from_utf8_lossy(&said).trim().to_owned(),
                ));
            }
            ExecEvent::Ended(outcome) => return Err(outcome),
        }
    }
}

impl Terminal {
    /// Bytes pass as they come.
    pub fn unwrapped(Exec { input, output }: Exec, watchdog: Option<Watchdog>) -> Self {
        Self {
            input,
            output: TerminalOutput {
                exec: output,
                marker: None,
                unread: None,
                code: None,
                watchdog,
            },
        }
    }
}

impl TerminalOutput {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Bytes, Outcome> {
        loop {
            if let Some(digits) = self.code.as_ref().and_then(|code| code.get(..CODE_DIGITS)) {
                return Err(String::from_utf8_lossy(digits)
                    .parse()
                    .map_or(Outcome::Lost, Outcome::Exited));
            }
            let bytes = match self.unread.take() {
                Some(bytes) => bytes,
                None => tokio::select! {
                    biased;
                    event = self.exec.next() => match event {
                        ExecEvent::Output(bytes) | ExecEvent::Errors(bytes) => bytes,
                        ExecEvent::Ended(outcome) => return Err(outcome),
                    },
                    () = sleep(HOLD_BACK), if self.marker.as_ref().is_some_and(Marker::is_holding) => return Ok(self.marker.as_mut().map(Marker::release).unwrap_or_default()),
                    Some(()) = futures::future::OptionFuture::from(self.watchdog.as_ref().map(Watchdog::deafness)) => return Err(Outcome::Lost),
                },
            };
            match (&mut self.code, &mut self.marker) {
                (Some(code), _) => code.extend(bytes),
                (None, None) => return Ok(bytes),
                (None, Some(marker)) => {
                    let (output, rest) = marker.feed(bytes);
                    self.code = rest.map(Vec::from);
                    if !output.is_empty() {
                        return Ok(output);
                    }
                }
            }
        }
    }

    /// Whether the command was seen to end, so that all of its output has come.
    pub fn is_whole(&self) -> bool {
        self.code.is_some()
    }

    pub async fn hang_up(self) {
        futures::future::OptionFuture::from(self.watchdog.map(Watchdog::hang_up)).await;
    }
}
