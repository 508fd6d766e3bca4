//! What the handlers share. It holds no client that is not impersonated, only narrow uses of one.

use stepshell_access::{Connection, Impersonator};
use stepshell_crds::{DebugRun, ShellSession, StepRelease};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Settings;
use crate::requests::Board;
use crate::terminal::Claims;

pub(crate) struct App {
    pub settings: Settings,
    pub impersonator: Impersonator,
    pub runs: Board<DebugRun>,
    pub sessions: Board<ShellSession>,
    pub releases: Board<StepRelease>,
    pub claims: Claims,
    pub terminals: TaskTracker,
    pub closing: CancellationToken,
}

impl App {
    pub fn new(connection: &Connection, settings: Settings) -> Self {
        Self {
            settings,
            impersonator: connection.impersonator(),
            runs: Board::start(connection.own_account()),
            sessions: Board::start(connection.own_account()),
            releases: Board::start(connection.own_account()),
            claims: Claims::new(connection.own_account()),
            terminals: TaskTracker::new(),
            closing: CancellationToken::new(),
        }
    }

    pub fn readiness(&self) -> Result<(), String> {
        if self.closing.is_cancelled() {
            return Err("shutting down".to_owned());
        }
        self.runs.readiness().and(self.sessions.readiness()).and(self.releases.readiness())
    }

    pub async fn close_terminals(&self) {
        self.closing.cancel();
        self.terminals.close();
        self.terminals.wait().await;
    }
}
