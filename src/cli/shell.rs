//! `stepshell shell`.

use std::time::Duration;

use anyhow::bail;
use clap::Args;
use futures::future::OptionFuture;
use stepshell_access::{Exec, ExecEvent, ExecInput, Launch, Outcome, Terminal, Watchdog};
use stepshell_argo::entry;
use stepshell_crds::{DebugContainer, ObjectReference, ShellSessionSpec};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::signal::unix::{SignalKind, signal};

use super::cluster::{Cluster, ClusterFlags, DirectSession};
use super::console::{Console, RawMode};
use super::{Exit, run, say};
use crate::flags::DEFAULT_COMMAND;

const PING_INTERVAL: Duration = Duration::from_secs(25);

#[derive(Args)]
pub struct ShellFlags {
    /// A pod's name, or debugrun/NAME for that run's first pause
    pod: String,
    /// The default is the pod's default container
    #[arg(short, long)]
    container: Option<String>,
    /// Go in through a debug container, with this image or the default one
    #[arg(long, value_name = "IMAGE", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    debug: Option<String>,
    /// The default is an interactive shell. It gets a terminal if stdin and stdout are one
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub(super) fn pod_name(target: &str) -> &str {
    target
        .split_once('/')
        .filter(|(kind, _)| ["po", "pod", "pods"].contains(kind))
        .map_or(target, |(_, name)| name)
}

pub async fn shell(flags: ShellFlags) -> anyhow::Result<()> {
    let debug = flags.debug.map(|image| DebugContainer {
        image: Some(image).filter(|image| !image.is_empty()),
    });
    let cluster = Cluster::connect(flags.cluster).await?;
    let (pod, container) = match run::name_in(&flags.pod) {
        Some(name) => {
            let pause = run::pauses(&cluster, name, flags.container.as_deref(), None)
                .await?
                .swap_remove(0);
            (pause.pod, Some(pause.container))
        }
        None => (pod_name(&flags.pod).to_owned(), flags.container),
    };
    let spec = ShellSessionSpec {
        pod_ref: ObjectReference::named(&pod),
        container,
        command: flags.command,
        debug,
        ..Default::default()
    };
    match exit_code(enter(&cluster, spec, &mut Console::default()).await?)? {
        0 => Ok(()),
        code => bail!(Exit(code.try_into().unwrap_or(1))),
    }
}

pub(super) fn exit_code(outcome: Outcome) -> anyhow::Result<i32> {
    match outcome {
        Outcome::Exited(code) => Ok(code),
        Outcome::NoSuchProgram(words) => {
            bail!("the image lacks that program; add --debug to get a shell beside it ({words})")
        }
        Outcome::Failed(words) => bail!("{words}"),
        Outcome::Lost => bail!("the connection to the pod broke"),
    }
}

pub(super) async fn enter(
    cluster: &Cluster,
    spec: ShellSessionSpec,
    console: &mut Console,
) -> anyhow::Result<Outcome> {
    let (tty, is_default) = (Console::is_interactive(), spec.command.is_empty());
    let words = if is_default {
        shlex::split(DEFAULT_COMMAND).unwrap_or_default()
    } else {
        spec.command.clone()
    };
    let work = async |session: &DirectSession| {
        if let Some(status) = session
            .object
            .status
            .as_ref()
            .filter(|_| session.object.spec.debug.is_some())
        {
            say(status.progress.message.as_deref().unwrap_or_default());
        }
        let launch = Launch {
            target: cluster.address(session),
            sh: entry::sh(&session.pod, &session.container),
            command: &entry::command(&session.pod, &session.container, &words, tty && is_default),
            size: Console::size(),
            ping_interval: PING_INTERVAL,
        };
        if !tty {
            let (exec, watchdog) = cluster.user.open_streams(launch).await?;
            let outcome = pipe(exec, console).await;
            OptionFuture::from(watchdog.map(Watchdog::hang_up)).await;
            return outcome;
        }
        match cluster.user.open_terminal(launch).await? {
            Ok(terminal) => attend(terminal, console).await,
            Err(outcome) => Ok(outcome),
        }
    };
    cluster
        .in_session(
            ShellSessionSpec {
                tty: Some(tty),
                ..spec
            },
            work,
        )
        .await
}

async fn attend(
    Terminal {
        mut input,
        mut output,
    }: Terminal,
    console: &mut Console,
) -> anyhow::Result<Outcome> {
    let _raw = RawMode::enter()?;
    let showing = async {
        let mut screen = tokio::io::stdout();
        loop {
            match output.next().await {
                Ok(bytes) => show(&mut screen, &bytes).await?,
                Err(outcome) => return Ok(outcome),
            }
        }
    };
    let outcome = tokio::select! {
        outcome = showing => outcome,
        failure = feed(&mut input, console) => failure,
    };
    output.hang_up().await;
    outcome
}

async fn pipe(
    Exec {
        mut input,
        mut output,
    }: Exec,
    console: &mut Console,
) -> anyhow::Result<Outcome> {
    let showing = async {
        let (mut out, mut errors) = (tokio::io::stdout(), tokio::io::stderr());
        loop {
            match output.next().await {
                ExecEvent::Output(bytes) => show(&mut out, &bytes).await?,
                ExecEvent::Errors(bytes) => show(&mut errors, &bytes).await?,
                ExecEvent::Ended(outcome) => return Ok(outcome),
            }
        }
    };
    tokio::select! {
        outcome = showing => outcome,
        failure = feed(&mut input, console) => failure,
    }
}

async fn show(to: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> std::io::Result<()> {
    to.write_all(bytes).await?;
    to.flush().await
}

/// Returns only if it cannot start.
async fn feed(input: &mut ExecInput, console: &mut Console) -> anyhow::Result<Outcome> {
    let (mut resizes, mut is_open) = (signal(SignalKind::window_change())?, true);
    loop {
        tokio::select! {
            typed = console.read(), if is_open => match typed {
                Some(bytes) => input.write(&bytes).await,
                None => {
                    is_open = false;
                    input.close().await;
                }
            },
            _ = resizes.recv() => {
                if let Some(size) = Console::size().filter(|_| Console::is_interactive()) {
                    input.resize(size).await;
                }
            }
            () = tokio::time::sleep(PING_INTERVAL) => input.keep_alive().await,
        }
    }
}
