//! Starting a terminal's command, with our scripts where the container can run them.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::timeout;

use super::launch::Launch;
use super::output::TerminalOutput;
use super::scripts::Scripts;
use super::watchdog::{StartGate, Watchdog};
use crate::error::ApiError;
use crate::excerpt::Excerpt;
use crate::exec::{Exec, ExecEvent, ExecInput, ExecOutput, Outcome};
use crate::token_finder::TokenFinder;
use crate::user_client::UserClient;

const START_DEADLINE: Duration = Duration::from_secs(30);
const MAX_START_MESSAGE_BYTES: usize = 2048;

/// What became of starting a command.
pub enum Started {
    InTerminal(RunningCommand),
    /// It has no terminal. A container with no `sh` cannot run the watchdog.
    WithStreams {
        exec: Exec,
        watchdog: Option<Watchdog>,
    },
    /// The exec was opened, and ended so before the command began.
    Never(Outcome),
}

/// A command with one stream of output, as a terminal has.
pub struct RunningCommand {
    pub input: ExecInput,
    pub output: TerminalOutput,
}

impl RunningCommand {
    /// Takes an exec with no wrapper, whose bytes pass as they come.
    pub fn unwrapped(exec: Exec, watchdog: Option<Watchdog>) -> Self {
        Self {
            input: exec.input,
            output: TerminalOutput::unwrapped(exec.output, watchdog),
        }
    }
}

impl UserClient {
    /// Starts a command with no terminal, whose streams must stay as they are. Where `sh` is
    /// missing it has no watchdog.
    pub async fn open_streams(&self, launch: Launch<'_>) -> Result<Started, ApiError> {
        let scripts = Scripts::with_new_mark(launch.sh);
        // With no command the script does nothing, which shows whether `sh` works.
        let (trial, _) = self.run(launch.target, &scripts.marked(&[])).await?;
        if trial != Outcome::Exited(0) {
            let exec = self.open_with_pipes(launch.target, launch.command).await?;
            return Ok(Started::WithStreams {
                exec,
                watchdog: None,
            });
        }

        let gate = StartGate::new();
        let watchdog = Watchdog::start(self.clone(), &launch, scripts.watchdog(), &gate);
        let command = scripts.marked(launch.command);
        let exec = self.open_with_pipes(launch.target, &command).await?;
        gate.open();
        Ok(Started::WithStreams {
            exec,
            watchdog: Some(watchdog),
        })
    }

    /// Starts a command in a terminal, and returns once it is starting.
    pub async fn open_terminal(&self, launch: Launch<'_>) -> Result<Started, ApiError> {
        let scripts = Scripts::with_new_mark(launch.sh);
        let command = scripts.wrapped(launch.command, launch.size);
        let mut exec = self.open_with_tty(launch.target, &command).await?;
        let gate = StartGate::new();
        let watchdog = Watchdog::start(self.clone(), &launch, scripts.watchdog(), &gate);
        if let Some(size) = launch.size {
            exec.input.resize(size).await;
        }

        let mut finder = scripts.token_finder();
        let outcome = match wait_for_start(&mut exec.output, &mut finder).await? {
            WrapperStart::Started { first_output } => {
                gate.open();
                return Ok(Started::InTerminal(RunningCommand {
                    input: exec.input,
                    output: TerminalOutput::wrapped(exec.output, finder, first_output, watchdog),
                }));
            }
            WrapperStart::Failed(outcome) => outcome,
        };
        watchdog.call_off();
        if !can_run_unwrapped(&launch, &outcome) {
            return Ok(Started::Never(outcome));
        }
        let exec = self.open_with_tty(launch.target, launch.command).await?;
        Ok(Started::InTerminal(RunningCommand::unwrapped(exec, None)))
    }
}

/// Whether the wrapper failed for want of `sh`, and the command is some other program.
fn can_run_unwrapped(launch: &Launch<'_>, outcome: &Outcome) -> bool {
    let lacks_sh = matches!(outcome, Outcome::NoSuchProgram(_));
    let program = launch.command.first();
    lacks_sh && program.is_some_and(|program| program != launch.sh)
}

enum WrapperStart {
    /// The wrapper has printed its first token.
    Started {
        first_output: Bytes,
    },
    Failed(Outcome),
}

async fn wait_for_start(
    output: &mut ExecOutput,
    finder: &mut TokenFinder,
) -> Result<WrapperStart, ApiError> {
    match timeout(START_DEADLINE, read_first_token(output, finder)).await {
        Ok(start) => Ok(start),
        Err(_) => Err(ApiError::timed_out(format!(
            "the command did not start within {START_DEADLINE:?}"
        ))),
    }
}

/// Reads up to the wrapper's first token. What comes before it is an error's text, if anything.
async fn read_first_token(output: &mut ExecOutput, finder: &mut TokenFinder) -> WrapperStart {
    let mut said = Excerpt::new(MAX_START_MESSAGE_BYTES);
    loop {
        match output.next().await {
            ExecEvent::Output(bytes) | ExecEvent::Errors(bytes) => {
                let scanned = finder.scan(bytes);
                if let Some(first_output) = scanned.after {
                    return WrapperStart::Started { first_output };
                }
                said.push(&scanned.before);
            }
            // Some runtimes say that a program is missing in its output, with an exit code.
            ExecEvent::Ended(Outcome::Exited(_)) => {
                let message = said.text().trim().to_owned();
                return WrapperStart::Failed(Outcome::from_message(message));
            }
            ExecEvent::Ended(outcome) => return WrapperStart::Failed(outcome),
        }
    }
}
