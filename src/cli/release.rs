//! `stepshell release`.

use clap::{Args, ValueEnum};
use stepshell_client::release_of;
use stepshell_crds::{ObjectReference, RunAs, Stage, StepReleaseSpec};

use super::cluster::ClusterFlags;
use super::output::{self, Format};
use super::targets::{PodTarget, pod_target};

#[derive(Args)]
pub struct ReleaseFlags {
    /// A pod's name, or debugrun/NAME for all of that run's pauses
    #[arg(value_parser = pod_target)]
    target: PodTarget,
    /// The default is every container that is paused or, with --stage, the pod's default one
    #[arg(short, long)]
    container: Option<String>,
    /// Release this pause of a pod, whether or not it has begun
    #[arg(long, ignore_case = true)]
    stage: Option<StageFlag>,
    /// Act as this ServiceAccount of the namespace
    #[arg(long, value_name = "NAME")]
    run_as: Option<String>,
    /// Print each StepRelease
    #[arg(short, long, value_name = "FORMAT", ignore_case = true)]
    output: Option<Format>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum StageFlag {
    Before,
    After,
}

impl From<StageFlag> for Stage {
    fn from(flag: StageFlag) -> Self {
        match flag {
            StageFlag::Before => Self::Before,
            StageFlag::After => Self::After,
        }
    }
}

pub async fn release(flags: ReleaseFlags) -> anyhow::Result<()> {
    let client = flags.cluster.connect().await?;
    let stage = flags.stage.map(Stage::from);
    let run_as = flags.run_as.map(|service_account_name| RunAs {
        service_account_name,
    });
    let specs = match flags.target {
        PodTarget::Pod(name) => vec![StepReleaseSpec {
            pod_ref: ObjectReference::named(&name),
            container: flags.container,
            stage,
            ..Default::default()
        }],
        PodTarget::DebugRun(name) => {
            let pauses = client
                .pauses(&name, flags.container.as_deref(), stage)
                .await?;
            pauses.iter().map(release_of).collect()
        }
    };

    for mut spec in specs {
        spec.run_as = run_as.clone();
        let release = client.release(spec).await?;
        let message = release
            .status
            .as_ref()
            .and_then(|status| status.progress.message.as_deref());
        output::print(&release, flags.output, message.unwrap_or_default())?;
    }
    Ok(())
}
