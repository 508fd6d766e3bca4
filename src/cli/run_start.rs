//! Starting a DebugRun, and saying what there is to know about it.

use stepshell_client::Client;
use stepshell_client::progress::RunFollower;
use stepshell_crds::{DebugRun, DebugRunSpec};

use super::messages::{say, say_warnings};

pub struct StartedRun {
    /// As it was when its workflow had been submitted.
    pub run: DebugRun,
    pub follower: RunFollower,
}

/// A run with no TTL of its own gets the installation's, as one from the page does.
pub async fn start_run(
    client: &Client,
    name: Option<String>,
    spec: DebugRunSpec,
) -> anyhow::Result<StartedRun> {
    let has_own_ttl = spec.ttl_seconds_after_finished.is_some();
    let following = client.start_run(name, spec).await?;
    let mut run = following.object().clone();
    if let Some(status) = &run.status {
        say_warnings(&status.warnings);
    }
    if !has_own_ttl {
        match client.adopt_installed_ttl(&run).await {
            Ok(updated) => run = updated,
            Err(error) => say(&format!(
                "warning: the run could not be given this installation's TTL; choose one with --ttl: {error}"
            )),
        }
    }
    let follower = RunFollower::new(following);
    Ok(StartedRun { run, follower })
}
