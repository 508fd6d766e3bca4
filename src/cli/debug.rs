//! `stepshell debug`: from a failed workflow to a shell in the step that failed.

use anyhow::bail;
use clap::{Args, ValueEnum};
use kube::ResourceExt;
use stepshell_access::Outcome;
use stepshell_argo::{ArgoKind, ArgoObject, Node, Workflow, failed_steps};
use stepshell_crds::{DebugContainer, DebugRun, ObjectReference, PausedContainer, ShellSessionSpec};

use super::cluster::{Cluster, ClusterFlags};
use super::console::Console;
use super::run_flags::RunFlags;
use super::{Refusal, release, rerun, say, shell, unless_signalled};

const MAX_CHOICES: usize = 30;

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
        bail!(Refusal("only a Workflow has failed steps; use 'stepshell rerun' for a template".to_owned()));
    }
    let (cluster, mut console) = (Cluster::connect(flags.cluster).await?, Console::default());
    if flags.run.node.is_none() {
        let nodes = cluster.fetch::<Workflow>(flags.workflow.clone()).await?.nodes()?;
        flags.run.node = Some(choose(&failed_steps(&nodes), &mut console).await?.name.clone());
    }
    let run = rerun::start(&cluster, None, flags.run.into_spec(&flags.workflow)).await?;
    let name = format!("debugrun/{} -n {}", run.name_any(), cluster.namespace);
    say(&format!("started {name}"));
    let result = unless_signalled(attend(&cluster, &run, flags.then, &mut console)).await;
    if result.as_ref().is_err_and(|error| !error.is::<Ended>()) || result.as_ref().is_ok_and(|is_kept| *is_kept) {
        say(&format!(
            "the run stays until its lifetime is over. To end it: stepshell release {name}, or kubectl delete {name}"
        ));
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
        .map(|(index, node)| format!("  {}) {}  {}\n", index + 1, node.name, node.message.replace('\n', " ")));
    match failed {
        [] => {
            bail!(Refusal("no step of this workflow has failed; choose one with --node, and --when after".to_owned()))
        }
        [only] => Ok(only),
        _ if !Console::is_interactive() => bail!(Refusal(format!(
            "{} steps failed; choose one with --node:\n{}",
            failed.len(),
            String::from_iter(lines).trim_end()
        ))),
        _ => {
            let question = format!("{} steps failed:\n{}Which one?", failed.len(), String::from_iter(lines));
            console.ask(&question, |answer| failed.get(answer.parse::<usize>().ok()?.checked_sub(1)?).copied()).await
        }
    }
}

/// Goes from pause to pause. Returns whether the run was left paused.
async fn attend(cluster: &Cluster, run: &DebugRun, then: Option<Next>, console: &mut Console) -> anyhow::Result<bool> {
    let mut released = Vec::new();
    loop {
        let is_new = |pause: &PausedContainer| !released.contains(&release::of_pause(pause));
        let latest = rerun::follow(cluster, run, is_new).await?;
        let status = latest.status.clone().unwrap_or_default();
        let Some(pause) = status.paused.into_iter().find(is_new) else {
            let has_ended = status.progress.finished_at.is_some();
            return rerun::require_no_failure(&latest)
                .map(|()| false)
                .map_err(|error| if has_ended { Ended(error.to_string()).into() } else { error });
        };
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
                console
                    .ask(
                        "[r]elease the step, [k]eep it paused, or [s]top the run without its exit handlers?",
                        understand,
                    )
                    .await?
            }
            None => Next::Keep,
        };
        match next {
            Next::Keep => return Ok(true),
            Next::Stop => return Ok(cluster.delete(run).await.map(|()| say("stopped")).map(|()| false)?),
            Next::Release => {
                release::submit(cluster, release::of_pause(&pause)).await?;
                released.push(release::of_pause(&pause));
            }
        }
    }
}

/// Without the agent, an image with no shell gets a debug container.
async fn open_shell(cluster: &Cluster, pause: &PausedContainer, console: &mut Console) -> anyhow::Result<()> {
    for debug in [None, Some(DebugContainer::default())] {
        let spec = ShellSessionSpec {
            pod_ref: ObjectReference::named(&pause.pod),
            container: Some(pause.container.clone()),
            debug,
            ..Default::default()
        };
        match shell::enter(cluster, spec, console).await? {
            Outcome::NoSuchProgram(_) => say("the image has no shell"),
            Outcome::Exited(_) => break,
            Outcome::Failed(words) => bail!("{words}"),
            Outcome::Lost => bail!("the connection to the pod broke"),
        }
    }
    Ok(())
}
