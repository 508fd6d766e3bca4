//! Joining the person's console to a command in a pod.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::bail;
use k8s_openapi::api::core::v1::Pod;
use stepshell_access::{
    Exec, ExecEvent, ExecInput, ExecOutput, Outcome, RunningCommand, Started, TerminalOutput,
    Watchdog,
};
use stepshell_client::{Client, Session, StartOptions};
use stepshell_crds::{ShellSession, ShellSessionSpec};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::signal::unix::{SignalKind, signal};

use super::console::{Console, RawMode};
use super::direct_session::within_session;
use super::messages::say;
use crate::defaults::DEFAULT_COMMAND;

const PING_INTERVAL: Duration = Duration::from_secs(25);

/// Opens a session and runs its command to the end. It gets a terminal if the console is one.
pub async fn run_session(
    client: &Client,
    spec: ShellSessionSpec,
    console: &mut Console,
) -> anyhow::Result<Outcome> {
    let spec = ShellSessionSpec {
        tty: Some(Console::is_interactive()),
        ..spec
    };
    within_session(client, spec, async |session, pod| {
        run_command(session, pod, console).await
    })
    .await
}

/// The command's exit code, or why it has none.
pub fn exit_code(outcome: Outcome) -> anyhow::Result<i32> {
    match outcome {
        Outcome::Exited(code) => Ok(code),
        Outcome::NoSuchProgram(words) => {
            bail!("the image lacks that program; add --debug to get a shell beside it ({words})")
        }
        Outcome::Failed(words) => bail!("{words}"),
        Outcome::Lost => bail!("the connection to the pod broke"),
    }
}

async fn run_command(
    session: &Session,
    pod: &Pod,
    console: &mut Console,
) -> anyhow::Result<Outcome> {
    let object = session.object();
    if object.spec.debug.is_some()
        && let Some(status) = &object.status
    {
        // It says where the target's files are to be found.
        say(status.progress.message.as_deref().unwrap_or_default());
    }
    let options = StartOptions {
        default_command: &default_command(object),
        size: Console::size(),
        ping_interval: PING_INTERVAL,
    };
    match session.start(pod, options).await? {
        Started::InTerminal(terminal) => join_terminal(terminal, console).await,
        Started::WithStreams { exec, watchdog } => join_streams(exec, watchdog, console).await,
        Started::Never(outcome) => Ok(outcome),
    }
}

/// The installation's default command or, where its operator is too old to tell it, the built-in one.
fn default_command(session: &ShellSession) -> Vec<String> {
    match &session.status {
        Some(status) if !status.default_command.is_empty() => status.default_command.clone(),
        _ => shlex::split(DEFAULT_COMMAND).unwrap_or_default(),
    }
}

async fn join_terminal(terminal: RunningCommand, console: &mut Console) -> anyhow::Result<Outcome> {
    let RunningCommand {
        mut input,
        mut output,
    } = terminal;
    let _raw_mode = RawMode::enter()?;
    let outcome = tokio::select! {
        outcome = show_terminal(&mut output) => outcome,
        Err(error) = send_input(&mut input, console) => Err(error),
    };
    output.hang_up().await;
    Ok(outcome?)
}

async fn join_streams(
    mut exec: Exec,
    watchdog: Option<Watchdog>,
    console: &mut Console,
) -> anyhow::Result<Outcome> {
    let outcome = tokio::select! {
        outcome = show_streams(&mut exec.output) => outcome,
        Err(error) = send_input(&mut exec.input, console) => Err(error),
    };
    drop(exec);
    if let Some(watchdog) = watchdog {
        watchdog.hang_up().await;
    }
    Ok(outcome?)
}

async fn show_terminal(output: &mut TerminalOutput) -> std::io::Result<Outcome> {
    let mut stdout = tokio::io::stdout();
    loop {
        match output.next().await {
            Ok(bytes) => show(&mut stdout, &bytes).await?,
            Err(outcome) => return Ok(outcome),
        }
    }
}

async fn show_streams(output: &mut ExecOutput) -> std::io::Result<Outcome> {
    let mut stdout = tokio::io::stdout();
    let mut stderr = tokio::io::stderr();
    loop {
        match output.next().await {
            ExecEvent::Output(bytes) => show(&mut stdout, &bytes).await?,
            ExecEvent::Errors(bytes) => show(&mut stderr, &bytes).await?,
            ExecEvent::Ended(outcome) => return Ok(outcome),
        }
    }
}

async fn show(stream: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> std::io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}

/// Sends what is typed, each new size of the window, and pings. Returns only if it cannot start.
async fn send_input(input: &mut ExecInput, console: &mut Console) -> std::io::Result<Infallible> {
    let mut resizes = signal(SignalKind::window_change())?;
    let mut is_input_open = true;
    loop {
        tokio::select! {
            typed = console.read(), if is_input_open => match typed {
                Some(bytes) => input.write(&bytes).await,
                None => {
                    is_input_open = false;
                    input.close().await;
                }
            },
            _ = resizes.recv() => {
                if Console::is_interactive() && let Some(size) = Console::size() {
                    input.resize(size).await;
                }
            }
            () = tokio::time::sleep(PING_INTERVAL) => input.keep_alive().await,
        }
    }
}
