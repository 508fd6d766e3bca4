//! The reconcilers of stepshell's resources.
//!
//! `driver` runs what they share: the guard, the identity, the status write and the TTL. Each kind's module then
//! observes and acts only through a client that impersonates the object's identity.

mod container;
mod debug_container;
mod debug_run;
mod driver;
mod fault;
mod guard;
mod shell_session;
mod step_release;

use std::sync::Arc;

use futures::stream;
use stepshell_access::{Connection, Impersonator};
use tokio_util::sync::CancellationToken;

use crate::guard::GuardWatch;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The web server's public address, for links in status.
    pub base_url: Option<String>,
    pub debug_image: String,
    /// How long Argo keeps a finished debug workflow.
    pub debug_ttl_seconds: i32,
    pub max_lifetime_seconds: i32,
}

/// What every reconciler shares.
struct Context {
    settings: Settings,
    /// For our own kinds only.
    own_account: kube::Client,
    impersonator: Impersonator,
    guard: GuardWatch,
}

#[derive(Clone)]
pub struct Operator {
    context: Arc<Context>,
}

impl Operator {
    pub fn new(connection: &Connection, settings: Settings) -> Self {
        let own_account = connection.own_account();
        let guard = GuardWatch::start(own_account.clone());
        Self { context: Arc::new(Context { settings, own_account, impersonator: connection.impersonator(), guard }) }
    }

    /// Whether an object created now would be accepted; if not, why.
    pub fn readiness(&self) -> Result<(), String> {
        self.context.guard.readiness()
    }

    pub async fn run(self, shutdown: CancellationToken) {
        let (runs, run_changes) = debug_run::DebugRuns::new(self.context.clone());
        let sessions = shell_session::ShellSessions { context: self.context.clone() };
        let releases = step_release::StepReleases { context: self.context.clone() };
        tokio::join!(
            driver::run(runs, run_changes, self.context.clone(), shutdown.clone()),
            driver::run(sessions, stream::pending(), self.context.clone(), shutdown.clone()),
            driver::run(releases, stream::pending(), self.context.clone(), shutdown),
        );
    }
}
