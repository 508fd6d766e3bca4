//! `stepshell debug`: from a failed workflow to a shell in the step that failed.

use anyhow::bail;
use clap::{Args, ValueEnum};
use futures::FutureExt;
use futures::future::OptionFuture;
use kube::ResourceExt;
use stepshell_access::{ContainerAddress, Outcome};
use stepshell_argo::{ArgoKind, ArgoObject, Node, Workflow, failed_steps, output};
use stepshell_crds::{
    DebugContainer, DebugRun, DebugRunPhase, ObjectReference, PausedContainer, ShellSessionSpec,
    When,
};

use super::cluster::{Cluster, ClusterFlags};
use super::console::Console;
use super::run_flags::RunFlags;
use super::{Refusal, release, rerun, run, say, shell, unless_signalled};

const MAX_CHOICES: usize = 30;
const LOG_LINES: i64 = 15;
const MAX_LOG_LINE_CHARS: usize = 500;
const WHAT_NEXT: &str =
    "[r]elease the step, [k]eep it paused, or [s]top the run without its exit handlers?";

#[derive(Args)]
pub struct DebugFlags {
    /// The workflow that failed
    #[arg(value_parser = rerun::source)]
    workflow: ArgoObject,
    /// What to do when the shell exits. The default is to ask or, with no terminal, to keep it
    #[arg(long)]
    then: Option<Next>,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Next {
    Release,
    Keep,
    Stop,
}

pub async fn debug(mut flags: DebugFlags) -> anyhow::Result<()> {
    if flags.workflow.kind != ArgoKind::Workflow {
        bail!(Refusal(
            "only a Workflow has failed steps; use 'stepshell rerun' for a template".to_owned()
        ));
    }
    let (cluster, mut console) = (Cluster::connect(flags.cluster).await?, Console::default());
    let nodes = cluster
        .fetch::<Workflow>(flags.workflow.clone())
        .await?
        .nodes()?;
    let wanted = match flags.run.node.take() {
        Some(wanted) => wanted,
        None => choose(&failed_steps(&nodes), &mut console)
            .await?
            .name
            .clone(),
    };
    // A step that did not fail would never stop on failure.
    let has_failed = nodes.iter().any(|node| {
        node.has_failed() && [&node.id, &node.name, &node.display_name].contains(&&wanted)
    });
    let when = if has_failed {
        When::OnFailure
    } else {
        When::After
    };
    flags.run.node = Some(wanted);
    let run = run::start(&cluster, None, flags.run.into_spec(&flags.workflow, when)).await?;
    let name = format!("debugrun/{} -n {}", run.name_any(), cluster.namespace);
    say(&format!("started {name}"));
    let result = attend(&cluster, &run, flags.then, &mut console).await;
    let stays =
        format!("the run stays until its lifetime is over. To end it now: kubectl delete {name}");
    match &result {
        Ok(true) => say(&format!(
            "to go back in: stepshell shell {name}\nto let it go on: stepshell release {name}\n{stays}"
        )),
        Err(error) if !error.is::<Ended>() => say(&stays),
        _ => {}
    }
    result.map(drop)
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Ended(String);

async fn choose<'a>(failed: &[&'a Node], console: &mut Console) -> anyhow::Result<&'a Node> {
    let lines = failed
        .iter()
        .take(MAX_CHOICES)
        .enumerate()
        .map(|(index, node)| {
            format!(
                "  {}) {}  {}\n",
                index + 1,
                node.name,
                node.message.replace('\n', " ")
            )
        });
    match failed {
        [] => {
            bail!(Refusal(
                "no step of this workflow has failed; choose one with --node".to_owned()
            ))
        }
        [only] => Ok(only),
        _ if !Console::is_interactive() => bail!(Refusal(format!(
            "{} steps failed; choose one with --node:\n{}",
            failed.len(),
            String::from_iter(lines).trim_end()
        ))),
        _ => {
            let question = format!(
                "{} steps failed:\n{}Which one?",
                failed.len(),
                String::from_iter(lines)
            );
            console
                .ask(&question, |answer| {
                    failed
                        .get(answer.parse::<usize>().ok()?.checked_sub(1)?)
                        .copied()
                })
                .await
        }
    }
}

/// Goes from pause to pause. Returns whether the run was left paused.
async fn attend(
    cluster: &Cluster,
    run: &DebugRun,
    then: Option<Next>,
    console: &mut Console,
) -> anyhow::Result<bool> {
    let (mut released, mut run) = (Vec::new(), run.clone());
    loop {
        let is_new = |pause: &PausedContainer| !released.contains(&release::of_pause(pause));
        let telling =
            OptionFuture::from(released.is_empty().then(|| run::tell_stages(cluster, &run)));
        run = tokio::select! {
            latest = unless_signalled(run::follow(cluster, &run, is_new)) => latest?,
            never = telling.then(|_| std::future::pending()) => never,
        };
        let status = run.status.clone().unwrap_or_default();
        let Some(pause) = status.paused.into_iter().find(is_new) else {
            if released.is_empty() && status.phase == DebugRunPhase::Succeeded {
                say("the step passed, so it did not stop. To look inside anyway, add --when after");
            }
            let has_ended = status.progress.finished_at.is_some();
            return run::require_no_failure(&run)
                .map(|()| false)
                .map_err(|error| {
                    if has_ended {
                        Ended(error.to_string()).into()
                    } else {
                        error
                    }
                });
        };
        tell_last_output(cluster, &pause).await;
        open_shell(cluster, &pause, console).await?;
        let understand = |answer: &str| {
            Next::value_variants().iter().copied().find(|next| {
                !answer.is_empty()
                    && next
                        .to_possible_value()
                        .is_some_and(|value| value.get_name().starts_with(&answer.to_lowercase()))
            })
        };
        let next = match then {
            Some(next) => next,
            None if Console::is_interactive() => {
                unless_signalled(console.ask(WHAT_NEXT, understand)).await?
            }
            None => Next::Keep,
        };
        match next {
            Next::Keep => return Ok(true),
            Next::Stop => {
                return Ok(cluster
                    .delete(&run)
                    .await
                    .map(|()| say("stopped"))
                    .map(|()| false)?);
            }
            Next::Release => {
                unless_signalled(release::submit(cluster, release::of_pause(&pause))).await?;
                released.push(release::of_pause(&pause));
            }
        }
    }
}

/// A courtesy, so a log that cannot be read does not keep anyone from the shell.
async fn tell_last_output(cluster: &Cluster, pause: &PausedContainer) {
    let target = ContainerAddress {
        namespace: &cluster.namespace,
        pod: &pause.pod,
        container: &pause.container,
    };
    let log = cluster
        .user
        .log_text(target, LOG_LINES)
        .await
        .unwrap_or_default();
    for line in output::own_lines(&log) {
        say(&format!(
            "  | {}",
            String::from_iter(line.replace('\t', " ").chars().take(MAX_LOG_LINE_CHARS))
        ));
    }
}

/// Without the agent, an image with no shell gets a debug container.
async fn open_shell(
    cluster: &Cluster,
    pause: &PausedContainer,
    console: &mut Console,
) -> anyhow::Result<()> {
    for debug in [None, Some(DebugContainer::default())] {
        let spec = ShellSessionSpec {
            pod_ref: ObjectReference::named(&pause.pod),
            container: Some(pause.container.clone()),
            debug,
            ..Default::default()
        };
        match shell::enter(cluster, spec, console).await? {
            Outcome::NoSuchProgram(_) => say("the image has no shell"),
            outcome => return shell::exit_code(outcome).map(drop),
        }
    }
    bail!("the debug image has none either; an administrator can set --debug.image to one that has")
}
