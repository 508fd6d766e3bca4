//! `stepshell release`.

use clap::{Args, ValueEnum};
use stepshell_access::fresh_name;
use stepshell_crds::{
    ObjectReference, PausedContainer, RECORD_TTL_SECONDS, RunAs, Stage, StepRelease,
    StepReleaseSpec,
};

use super::cluster::{Cluster, ClusterFlags};
use super::output::{self, Format};
use super::run;

#[derive(Args)]
pub struct ReleaseFlags {
    /// A pod's name, or debugrun/NAME for all of that run's pauses
    target: String,
    /// The default is every container that is paused or, with --stage, the pod's default one
    #[arg(short, long)]
    container: Option<String>,
    /// Release this pause of a pod, whether or not it has begun
    #[arg(long)]
    stage: Option<StageFlag>,
    /// Act as this ServiceAccount of the namespace
    #[arg(long, value_name = "NAME")]
    run_as: Option<String>,
    /// Print each StepRelease
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum StageFlag {
    Before,
    After,
}

pub async fn release(flags: ReleaseFlags) -> anyhow::Result<()> {
    let cluster = Cluster::connect(flags.cluster).await?;
    let stage = flags.stage.map(|stage| match stage {
        StageFlag::Before => Stage::Before,
        StageFlag::After => Stage::After,
    });
    let specs = match run::name_in(&flags.target) {
        Some(name) => Vec::from_iter(
            run::pauses(&cluster, name, flags.container.as_deref(), stage)
                .await?
                .iter()
                .map(of_pause),
        ),
        None => vec![StepReleaseSpec {
            pod_ref: ObjectReference::named(super::shell::pod_name(&flags.target)),
            container: flags.container,
            stage,
            ..Default::default()
        }],
    };
    for spec in specs {
        let run_as = flags.run_as.clone().map(|service_account_name| RunAs {
            service_account_name,
        });
        let done = submit(&cluster, StepReleaseSpec { run_as, ..spec }).await?;
        output::print(
            &done,
            flags.output,
            &done
                .status
                .clone()
                .unwrap_or_default()
                .progress
                .message
                .unwrap_or_default(),
        )?;
    }
    Ok(())
}

pub(super) fn of_pause(pause: &PausedContainer) -> StepReleaseSpec {
    StepReleaseSpec {
        pod_ref: ObjectReference::named(&pause.pod),
        container: Some(pause.container.clone()),
        stage: Some(pause.stage),
        ..Default::default()
    }
}

pub(super) async fn submit(
    cluster: &Cluster,
    spec: StepReleaseSpec,
) -> anyhow::Result<StepRelease> {
    let spec = StepReleaseSpec {
        requester: Some(cluster.user.identity().to_requester()),
        ttl_seconds_after_finished: Some(RECORD_TTL_SECONDS),
        ..spec
    };
    cluster
        .submit(&StepRelease::new(&fresh_name(&spec.pod_ref.name), spec))
        .await
}
