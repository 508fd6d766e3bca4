//! `stepshell debug`: from a failed workflow to a shell in the step that failed.

mod choose_step;
mod next_move;
mod visit;

use anyhow::bail;
use clap::Args;
use kube::ResourceExt;
use stepshell_argo::nodes::Node;
use stepshell_argo::step::PodStage;
use stepshell_argo::{ArgoKind, Workflow};
use stepshell_client::progress::{self, RunFollower};
use stepshell_client::{Client, release_of};
use stepshell_crds::{DebugRun, DebugRunPhase, PausedContainer, StepReleaseSpec, When};

use self::choose_step::choose_step;
use self::next_move::NextMove;
use self::visit::visit;
use super::cluster::ClusterFlags;
use super::console::Console;
use super::exit::Refusal;
use super::messages::say;
use super::run_flags::RunFlags;
use super::run_start::{StartedRun, start_run};
use super::signals::unless_signalled;
use super::source::{SourceArgument, connect_and_find, source_argument};

const KILLED_FOR_MEMORY: &str = "the step ran out of memory, which can end a pause too, so it will stop \
    before its command. To try it with more, add --limits memory=AMOUNT --when on-failure";

#[derive(Args)]
pub struct DebugFlags {
    /// The workflow that failed: its name, @latest, one of its pods, or a link to either
    #[arg(value_parser = source_argument)]
    workflow: SourceArgument,
    /// What to do when the shell exits. The default is to ask or, with no terminal, to keep it
    #[arg(long, ignore_case = true)]
    then: Option<NextMove>,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

/// How the person and the run parted.
enum Parting {
    /// It passed, or they stopped it.
    Over,
    /// It ended in failure, with these words.
    Failed(String),
    LeftPaused,
}

pub async fn debug(mut flags: DebugFlags) -> anyhow::Result<()> {
    let (client, source) = connect_and_find(flags.cluster, flags.workflow).await?;
    if source.object.kind != ArgoKind::Workflow {
        bail!(Refusal(
            "only a Workflow has failed steps; use 'stepshell rerun' for a template".to_owned()
        ));
    }
    let mut console = Console::default();
    let workflow: Workflow = client.fetch(&source.object).await?;
    let nodes = workflow.node_tree()?;
    // Argo's page often has a group of steps selected, which says nothing about what to debug.
    let linked_step = source
        .node
        .filter(|id| nodes.get(&id.as_str().into()).is_some_and(Node::is_pod));
    let step = choose_step(&nodes, flags.run.node.or(linked_step), &mut console).await?;
    flags.run.node = Some(step.node);
    if step.default_when == When::Before && !flags.run.says_when() {
        say(KILLED_FOR_MEMORY);
    }
    let spec = flags.run.into_spec(&source.object, step.default_when);

    let StartedRun { run, follower } = start_run(&client, None, spec).await?;
    let target = format!("debugrun/{} -n {}", run.name_any(), client.namespace);
    say(&format!("started {target}"));

    let debugging = Debugging {
        client,
        console,
        run,
        follower,
        fixed_next_move: flags.then,
        released: Vec::new(),
    };
    let how_to_end =
        format!("the run stays until its lifetime is over. To end it now: kubectl delete {target}");
    match debugging.go_from_pause_to_pause().await {
        Ok(Parting::Over) => Ok(()),
        Ok(Parting::Failed(why)) => bail!(why),
        Ok(Parting::LeftPaused) => {
            say(&format!("to go back in: stepshell shell {target}"));
            say(&format!("to let it go on: stepshell release {target}"));
            say(&how_to_end);
            Ok(())
        }
        Err(error) => {
            say(&how_to_end);
            Err(error)
        }
    }
}

/// A person, and the run that they have started.
struct Debugging {
    client: Client,
    console: Console,
    run: DebugRun,
    follower: RunFollower,
    /// From `--then`.
    fixed_next_move: Option<NextMove>,
    /// The run's status can still list a pause for a moment after its release.
    released: Vec<StepReleaseSpec>,
}

impl Debugging {
    async fn go_from_pause_to_pause(mut self) -> anyhow::Result<Parting> {
        while let Some(pause) = self.next_pause().await? {
            visit(&self.client, &pause, &mut self.console).await?;
            let next_move = match self.fixed_next_move {
                Some(next_move) => next_move,
                None => NextMove::ask(&mut self.console).await?,
            };
            match next_move {
                NextMove::Keep => return Ok(Parting::LeftPaused),
                NextMove::Stop => {
                    self.client.delete::<DebugRun>(&self.run.name_any()).await?;
                    say("stopped");
                    return Ok(Parting::Over);
                }
                NextMove::Release => {
                    unless_signalled(self.client.release(release_of(&pause))).await?;
                    self.released.push(release_of(&pause));
                }
            }
        }
        self.result_of_run()
    }

    /// Waits for a pause that has not been visited. None if the run ends or gets stuck first.
    async fn next_pause(&mut self) -> anyhow::Result<Option<PausedContainer>> {
        let is_new = |pause: &PausedContainer| !self.released.contains(&release_of(pause));
        let settling = unless_signalled(self.follower.until_settled(is_new, say));
        let telling_stages = async {
            if self.released.is_empty() {
                progress::follow_pod_start(&self.client, &self.run, say_stage).await;
            }
            // The run decides when the wait is over.
            std::future::pending().await
        };
        self.run = tokio::select! {
            settled = settling => settled?,
            never = telling_stages => never,
        };
        let mut pauses = self.run.status.iter().flat_map(|status| &status.paused);
        Ok(pauses.find(|pause| is_new(pause)).cloned())
    }

    /// For a run with no pause left. One that is stuck is an error, as it is still there.
    fn result_of_run(&self) -> anyhow::Result<Parting> {
        let status = self.run.status.clone().unwrap_or_default();
        if self.released.is_empty() && status.phase == DebugRunPhase::Succeeded {
            say("the step passed, so it did not stop. To look inside anyway, add --when after");
        }
        match progress::failure(&self.run) {
            None => Ok(Parting::Over),
            Some(why) if status.progress.finished_at.is_some() => Ok(Parting::Failed(why)),
            Some(why) => bail!(why),
        }
    }
}

fn say_stage(stage: PodStage) {
    match stage {
        PodStage::Scheduling => say("scheduling"),
        PodStage::Pulling => say("pulling images and loading inputs"),
        PodStage::Running => say("running"),
        PodStage::Ended => {}
    }
}
