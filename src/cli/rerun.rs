//! `stepshell rerun`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use jiff::Timestamp;
use stepshell_argo::rewrite::{self, Objects, PrepareError, Settings};
use stepshell_argo::{ArgoObject, debug_workflow_name};

use super::run_flags::RunFlags;
use super::{Refusal, as_text, files};
use crate::flags::{DEFAULT_AGENT_IMAGE, DEFAULT_DEBUG_TTL_SECONDS};

#[derive(Args)]
pub struct RerunFlags {
    /// Which object of the first file to run, if it holds several
    name: Option<String>,
    /// Print the Workflow that would run, and its warnings on stderr
    #[arg(long, required = true)]
    dry_run: bool,
    /// The workflow, then any files with templates that it refers to; - is stdin
    #[arg(short, long = "filename", value_name = "FILE", num_args = 1.., required = true)]
    files: Vec<PathBuf>,
    /// The agent's image, for the printed Workflow
    #[arg(long = "agent.image", value_name = "IMAGE", env = "STEPSHELL_AGENT_IMAGE", default_value = DEFAULT_AGENT_IMAGE)]
    agent_image: String,
    #[command(flatten)]
    run: RunFlags,
}

pub async fn rerun(flags: RerunFlags) -> anyhow::Result<()> {
    let read = flags.files.iter().map(|file| files::read(file)).collect::<anyhow::Result<Vec<Objects>>>()?;
    let source = files::choose_source(&read[0], flags.name.as_deref())?;
    let spec = flags.run.into_spec(&source);
    let settings = Settings {
        name: debug_workflow_name(&source.name, "dry run"),
        requested_by: None,
        agent_image: flags.agent_image,
        now: Timestamp::now(),
        deadline_seconds: spec.lifetime(i32::MAX).map_err(Refusal)?.as_secs(),
        ttl_seconds: DEFAULT_DEBUG_TTL_SECONDS,
    };
    let fetch =
        |object: ArgoObject| std::future::ready(read.iter().find_map(|file| file.get(&object).cloned()).ok_or(object));
    let prepared = rewrite::prepare(&spec, &settings, fetch).await.map_err(|error| match error {
        PrepareError::Fetch(missing) => {
            Refusal(format!("the workflow refers to {missing}; add the file that holds it, with -f"))
        }
        PrepareError::Refused(why) => Refusal(why),
    })?;
    for warning in &prepared.warnings {
        eprintln!("warning: {}", as_text(&warning.message));
    }
    Ok(write!(std::io::stdout(), "{}", serde_saphyr::to_string(&prepared.workflow)?)?)
}
