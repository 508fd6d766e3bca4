//! `stepshell rerun`.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use jiff::Timestamp;
use serde_json::Value;
use stepshell_argo::rewrite::{self, Objects, PrepareError, Settings};
use stepshell_argo::{ArgoKind, ArgoObject, debug_workflow_name};
use stepshell_crds::{DebugRunSpec, When};

use super::cluster::{Cluster, ClusterFlags};
use super::output::{self, Format};
use super::run_flags::RunFlags;
use super::{Refusal, objects, run, say};
use crate::flags::{DEFAULT_AGENT_IMAGE, DEFAULT_DEBUG_TTL_SECONDS};

#[derive(Args)]
pub struct RerunFlags {
    /// A workflow's name, or KIND/NAME for a workflowtemplate, clusterworkflowtemplate or cronworkflow. With -f, the one to run if the first file holds several
    #[arg(value_parser = source, required_unless_present = "files")]
    source: Option<ArgoObject>,
    /// Print the Workflow that would run, with its warnings on stderr, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// For a dry run with no cluster: the workflow, then any files with templates that it refers to; - is stdin
    #[arg(short, long = "filename", value_name = "FILE", num_args = 1.., requires = "dry_run")]
    files: Vec<PathBuf>,
    /// The agent's image, for a dry run
    #[arg(long = "agent.image", value_name = "IMAGE", env = "STEPSHELL_AGENT_IMAGE", default_value = DEFAULT_AGENT_IMAGE)]
    agent_image: String,
    /// The DebugRun's name. The default is a new one
    #[arg(long)]
    name: Option<String>,
    /// Return only when the run is paused or has finished; exit 1 if it failed
    #[arg(long, conflicts_with = "dry_run")]
    wait: bool,
    /// Print the DebugRun or, for a dry run, the Workflow
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub(super) fn source(text: &str) -> Result<ArgoObject, &'static str> {
    let (kind, name) = text.split_once('/').unwrap_or(("wf", text));
    let kind = match kind
        .to_lowercase()
        .trim_end_matches(".argoproj.io")
        .trim_end_matches('s')
    {
        "wf" | "workflow" => ArgoKind::Workflow,
        "wftmpl" | "workflowtemplate" => ArgoKind::WorkflowTemplate,
        "cwft" | "cwftmpl" | "clusterworkflowtemplate" => ArgoKind::ClusterWorkflowTemplate,
        "cwf" | "cronwf" | "cronworkflow" => ArgoKind::CronWorkflow,
        _ => {
            return Err(
                "the kind must be workflow, workflowtemplate, clusterworkflowtemplate or cronworkflow",
            );
        }
    };
    Ok(ArgoObject {
        kind,
        name: name.to_owned(),
    })
}

pub async fn rerun(flags: RerunFlags) -> anyhow::Result<()> {
    if !flags.files.is_empty() {
        let read = flags
            .files
            .iter()
            .map(|file| objects::read(file))
            .collect::<anyhow::Result<Vec<Objects>>>()?;
        let source = objects::choose_source(
            &read[0],
            flags.source.as_ref().map(|source| source.name.as_str()),
        )?;
        let fetch = |object: ArgoObject| {
            let missing = || {
                Refusal(format!(
                    "the workflow refers to {object}; add the file that holds it, with -f"
                ))
                .into()
            };
            std::future::ready(
                read.iter()
                    .find_map(|file| file.get(&object).cloned())
                    .ok_or_else(missing),
            )
        };
        return dry_run(
            &flags.run.into_spec(&source, When::OnFailure),
            flags.agent_image,
            flags.output,
            fetch,
        )
        .await;
    }
    let (cluster, spec) = (
        &Cluster::connect(flags.cluster).await?,
        flags
            .run
            .into_spec(&flags.source.context("name a workflow")?, When::OnFailure),
    );
    if flags.dry_run {
        return dry_run(
            &spec,
            flags.agent_image,
            flags.output,
            |object| async move { Ok(cluster.fetch(object).await?) },
        )
        .await;
    }
    let mut run = run::start(cluster, flags.name, spec).await?;
    if flags.wait {
        run = run::follow(cluster, &run, |_| true).await?;
    }
    output::print(&run, flags.output, "created")?;
    run::require_no_failure(&run)
}

async fn dry_run<Fetching: Future<Output = anyhow::Result<Value>>>(
    spec: &DebugRunSpec,
    agent_image: String,
    format: Option<Format>,
    fetch: impl Fn(ArgoObject) -> Fetching,
) -> anyhow::Result<()> {
    let settings = Settings {
        name: debug_workflow_name(&rewrite::source_of(spec)?.name, "dry run"),
        requested_by: None,
        agent_image,
        now: Timestamp::now(),
        deadline_seconds: spec.lifetime(i32::MAX).map_err(Refusal)?.as_secs(),
        ttl_seconds: DEFAULT_DEBUG_TTL_SECONDS,
    };
    let prepared = rewrite::prepare(spec, &settings, fetch)
        .await
        .map_err(|error| match error {
            PrepareError::Fetch(error) => error,
            PrepareError::Refused(why) => Refusal(why).into(),
        })?;
    prepared
        .warnings
        .iter()
        .for_each(|warning| say(&format!("warning: {}", warning.message)));
    output::print(&prepared.workflow, format.or(Some(Format::Yaml)), "")
}
