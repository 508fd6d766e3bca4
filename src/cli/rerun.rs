//! `stepshell rerun`.

use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::Args;
use stepshell_argo::ArgoObject;
use stepshell_argo::rewrite::{AgentSettings, Rewritten};
use stepshell_client::{preview, progress};
use stepshell_crds::When;

use super::cluster::ClusterFlags;
use super::messages::{say, say_warnings};
use super::objects;
use super::output::{self, Format};
use super::run_flags::RunFlags;
use super::run_start::{StartedRun, start_run};
use super::source::{SourceArgument, connect_and_find, source_argument};
use crate::agent_flags::AgentFlags;
use crate::defaults::{DEFAULT_AGENT_IMAGE, DEFAULT_DEBUG_TTL_SECONDS};

/// Users may not read the installation's own settings, and a dry run creates nothing to ask with.
const SHOWS_DEFAULTS: &str = "note: a dry run cannot read the installation's settings, so it shows \
    the defaults for the agent's image, pull secrets, resources and seccomp profile, and for how \
    long the copy is kept; give --agent.image and the other --agent.* flags to match it";

#[derive(Args)]
pub struct RerunFlags {
    /// A workflow's name, @latest, one of its pods or a link; or KIND/NAME for a workflowtemplate,
    /// clusterworkflowtemplate or cronworkflow. With -f, the one to run if the first file holds several
    #[arg(value_parser = source_argument, required_unless_present = "files")]
    source: Option<SourceArgument>,
    /// Print the Workflow that would run, with its warnings on stderr, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// For a dry run with no cluster: the workflow, then any files with templates that it refers
    /// to; - is stdin
    #[arg(short, long = "filename", value_name = "FILE", num_args = 1.., requires = "dry_run")]
    files: Vec<PathBuf>,
    /// The agent's image, for a dry run
    #[arg(
        long = "agent.image",
        value_name = "IMAGE",
        env = "STEPSHELL_AGENT_IMAGE",
        default_value = DEFAULT_AGENT_IMAGE
    )]
    agent_image: String,
    /// The DebugRun's name. The default is a new one
    #[arg(long)]
    name: Option<String>,
    /// Return only when the run is paused or has finished; exit 1 if it failed
    #[arg(long, conflicts_with = "dry_run")]
    wait: bool,
    /// Print the DebugRun or, for a dry run, the Workflow
    #[arg(short, long, value_name = "FORMAT", ignore_case = true)]
    output: Option<Format>,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten, next_help_heading = "The agent, for a dry run")]
    installer: AgentFlags,
}

pub async fn rerun(flags: RerunFlags) -> anyhow::Result<()> {
    if !flags.dry_run {
        return run_copy(flags).await;
    }
    let format = flags.output.unwrap_or(Format::Yaml);
    let has_default_image = flags.agent_image == DEFAULT_AGENT_IMAGE;
    let rewritten = if flags.files.is_empty() {
        preview_from_cluster(flags).await?
    } else {
        preview_from_files(flags).await?
    };
    say_warnings(&rewritten.warnings);
    if has_default_image && rewritten.workflow.to_string().contains(DEFAULT_AGENT_IMAGE) {
        say(SHOWS_DEFAULTS);
    }
    output::print(&rewritten.workflow, Some(format), "")
}

async fn run_copy(flags: RerunFlags) -> anyhow::Result<()> {
    let argument = flags.source.context("name a workflow")?;
    let (client, source) = connect_and_find(flags.cluster, argument).await?;
    let spec = flags.run.into_spec(&source.object, When::OnFailure);
    let StartedRun {
        mut run,
        mut follower,
    } = start_run(&client, flags.name, spec).await?;
    if flags.wait {
        run = follower.until_settled(|_any_pause| true, say).await?;
    }
    output::print(&run, flags.output, "created")?;
    if let Some(why) = progress::failure(&run) {
        bail!(why);
    }
    Ok(())
}

async fn preview_from_cluster(flags: RerunFlags) -> anyhow::Result<Rewritten> {
    let argument = flags.source.context("name a workflow")?;
    let (client, source) = connect_and_find(flags.cluster, argument).await?;
    let spec = flags.run.into_spec(&source.object, When::OnFailure);
    let settings = preview_settings(flags.installer.settings(&flags.agent_image));
    Ok(preview::from_cluster(&client, &spec, settings).await?)
}

async fn preview_from_files(flags: RerunFlags) -> anyhow::Result<Rewritten> {
    let mut files = Vec::new();
    for path in &flags.files {
        files.push(objects::read(path)?);
    }
    let wanted_name = flags.source.as_ref().and_then(SourceArgument::object_name);
    let source = objects::choose_source(&files[0], wanted_name)?;
    let spec = flags.run.into_spec(&source, When::OnFailure);
    let find = |object: &ArgoObject| files.iter().find_map(|file| file.get(object).cloned());
    let settings = preview_settings(flags.installer.settings(&flags.agent_image));
    Ok(preview::from_files(find, &spec, settings).await?)
}

fn preview_settings(agent: AgentSettings) -> preview::Settings {
    preview::Settings {
        // A fixed seed, so that two dry runs can be compared.
        name_seed: "dry run".to_owned(),
        requested_by: None,
        agent,
        max_lifetime_seconds: i32::MAX,
        workflow_ttl_seconds: DEFAULT_DEBUG_TTL_SECONDS,
    }
}
