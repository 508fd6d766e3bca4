//! `stepshell shell`.

use anyhow::bail;
use clap::Args;
use stepshell_crds::{DebugContainer, ObjectReference, ShellSessionSpec};

use super::cluster::ClusterFlags;
use super::console::Console;
use super::exit::Exit;
use super::targets::{PodTarget, pod_target};
use super::terminal;

#[derive(Args)]
pub struct ShellFlags {
    /// A pod's name, or debugrun/NAME for that run's first pause
    #[arg(value_parser = pod_target)]
    pod: PodTarget,
    /// The default is the pod's default container
    #[arg(short, long)]
    container: Option<String>,
    /// Go in through a debug container, with this image or the default one
    #[arg(
        long,
        value_name = "IMAGE",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = ""
    )]
    debug: Option<String>,
    /// The default is an interactive shell. It gets a terminal if stdin and stdout are one
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn shell(flags: ShellFlags) -> anyhow::Result<()> {
    let client = flags.cluster.connect().await?;
    let mut spec = ShellSessionSpec {
        container: flags.container,
        command: flags.command,
        debug: flags.debug.map(debug_container),
        ..Default::default()
    };
    match flags.pod {
        PodTarget::Pod(name) => spec.pod_ref = ObjectReference::named(&name),
        PodTarget::DebugRun(name) => {
            let pauses = client
                .pauses(&name, spec.container.as_deref(), None)
                .await?;
            spec.pod_ref = ObjectReference::named(&pauses[0].pod);
            spec.container = Some(pauses[0].container.clone());
        }
    }

    let outcome = terminal::run_session(&client, spec, &mut Console::default()).await?;
    let code = terminal::exit_code(outcome)?;
    if code != 0 {
        bail!(Exit(code.try_into().unwrap_or(1)));
    }
    Ok(())
}

/// A bare `--debug` gives an empty image, which means the default one.
fn debug_container(image: String) -> DebugContainer {
    if image.is_empty() {
        return DebugContainer::default();
    }
    DebugContainer { image: Some(image) }
}
