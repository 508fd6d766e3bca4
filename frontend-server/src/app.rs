//! What the handlers share. It holds no client that is not impersonated, only narrow uses of one.

use prometheus_client::registry::Registry;
use stepshell_access::{Auditor, Connection, Impersonator};
use stepshell_crds::{DebugRun, ShellSession, StepRelease};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Settings;
use crate::auth::Auth;
use crate::bindings::Bindings;
use crate::metrics::Metrics;
use crate::requests::Board;
use crate::session::{Claims, Quotas};
use crate::terminal::Held;

pub(crate) struct App {
    pub settings: Settings,
    pub auth: Auth,
    pub auditor: Auditor,
    pub metrics: Metrics,
    pub bindings: Option<Bindings>,
    pub impersonator: Impersonator,
    pub runs: Board<DebugRun>,
    pub sessions: Board<ShellSession>,
    pub releases: Board<StepRelease>,
    pub claims: Claims,
    pub quotas: Quotas,
    pub held: Held,
    pub terminals: TaskTracker,
    pub closing: CancellationToken,
}

impl App {
    pub fn new(
        connection: &Connection,
        settings: Settings,
        auth: Auth,
        auditor: Auditor,
        registry: &mut Registry,
    ) -> Self {
        Self {
            bindings: settings
                .discovers_namespaces
                .then(|| Bindings::start(connection.own_account())),
            quotas: Quotas::new(settings.terminal),
            held: Held::default(),
            metrics: Metrics::register(registry),
            settings,
            auth,
            auditor,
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
        self.bindings.as_ref().map_or(Ok(()), Bindings::readiness)?;
        self.runs
            .readiness()
            .and(self.sessions.readiness())
            .and(self.releases.readiness())
    }

    pub async fn close_terminals(&self) {
        self.closing.cancel();
        self.terminals.close();
        self.terminals.wait().await;
    }
}
