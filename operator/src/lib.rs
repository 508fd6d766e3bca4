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
mod leader;
mod metrics;
mod shell_session;
mod step_release;
mod turn;
mod webhook;

use std::net::TcpListener;
use std::str::FromStr;
use std::sync::Arc;

use futures::stream;
use prometheus_client::registry::Registry;
use stepshell_access::{Auditor, Connection, Impersonator};
use tokio_util::sync::CancellationToken;

use crate::guard::GuardWatch;
use crate::leader::Candidate;
use crate::metrics::Metrics;
use crate::webhook::Webhook;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The web server's public address, for links in status.
    pub base_url: Option<String>,
    pub debug_image: String,
    /// Other images that a debug container may have: names, or prefixes that end in `*`. Empty allows all.
    pub allowed_debug_images: Vec<String>,
    /// What a session with no command runs. It is told in status, to clients that connect directly.
    pub default_command: Vec<String>,
    /// How long Argo keeps a finished debug workflow.
    pub debug_ttl_seconds: i32,
    pub max_lifetime_seconds: i32,
    pub agent_image: String,
    /// None: this is the only operator.
    pub lease: Option<NamespacedName>,
    /// Our name in the Lease. The default is a random one.
    pub replica_name: Option<String>,
    /// The webhook's Service, whose name its Secret and its configuration share.
    pub webhook_service: Option<NamespacedName>,
}

/// `NAMESPACE/NAME`.
#[derive(Clone, Debug)]
pub struct NamespacedName {
    namespace: String,
    name: String,
}

impl FromStr for NamespacedName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text
            .split_once('/')
            .filter(|(namespace, name)| !namespace.is_empty() && !name.is_empty());
        parts
            .map(|(namespace, name)| Self {
                namespace: namespace.to_owned(),
                name: name.to_owned(),
            })
            .ok_or("give NAMESPACE/NAME")
    }
}

/// What every reconciler shares.
struct Context {
    settings: Settings,
    /// It has no rights over pods or workflows.
    own_account: kube::Client,
    impersonator: Impersonator,
    guard: GuardWatch,
    auditor: Auditor,
    metrics: Metrics,
}

#[derive(Clone)]
pub struct Operator {
    context: Arc<Context>,
    webhook: Option<Webhook>,
}

impl Operator {
    pub fn new(
        connection: &Connection,
        settings: Settings,
        auditor: Auditor,
        registry: &mut Registry,
    ) -> Self {
        let own_account = connection.own_account();
        let metrics = Metrics::register(registry);
        let guard = GuardWatch::start(own_account.clone(), metrics.guard_in_place.clone());
        let webhook = settings
            .webhook_service
            .clone()
            .map(|service| Webhook::new(connection, service));
        let context = Context {
            settings,
            own_account,
            impersonator: connection.impersonator(),
            guard,
            auditor,
            metrics,
        };
        Self {
            context: Arc::new(context),
            webhook,
        }
    }

    /// Whether an object created now would be accepted; if not, why. A standby is ready too, as it serves the webhook.
    pub fn readiness(&self) -> Result<(), String> {
        self.context
            .guard
            .readiness()
            .and(self.webhook.as_ref().map_or(Ok(()), Webhook::readiness))
    }

    pub async fn run(
        self,
        webhook_listener: Option<TcpListener>,
        shutdown: CancellationToken,
    ) -> std::io::Result<()> {
        let admitting = async {
            let Some((webhook, listener)) = self.webhook.clone().zip(webhook_listener) else {
                return Ok(());
            };
            webhook.serve(listener, shutdown.clone()).await
        };
        let reconciling = async {
            let Context {
                settings,
                own_account,
                metrics,
                ..
            } = &*self.context;
            match &settings.lease {
                None => self.reconcile(&shutdown).await,
                Some(lease) => {
                    let candidate = Candidate::new(
                        own_account.clone(),
                        lease,
                        settings.replica_name.clone(),
                        metrics.leading.clone(),
                    );
                    candidate
                        .while_leading(|| self.reconcile(&shutdown), &shutdown)
                        .await;
                }
            }
            Ok(())
        };
        tokio::try_join!(admitting, reconciling).map(drop)
    }

    /// Dropping this future ends every reconcile and watch that it started.
    async fn reconcile(&self, shutdown: &CancellationToken) {
        let (runs, run_changes) = debug_run::DebugRuns::new(self.context.clone());
        let sessions = shell_session::ShellSessions::new(self.context.clone());
        let releases = step_release::StepReleases {
            context: self.context.clone(),
        };
        tokio::join!(
            driver::run(runs, run_changes, self.context.clone(), shutdown.clone()),
            driver::run(
                sessions,
                stream::pending(),
                self.context.clone(),
                shutdown.clone()
            ),
            driver::run(
                releases,
                stream::pending(),
                self.context.clone(),
                shutdown.clone()
            ),
        );
    }
}
