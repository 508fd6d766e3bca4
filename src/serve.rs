//! Running the web server, the operator, or both, until a signal ends them.

use prometheus_client::registry::Registry;
use stepshell_access::{Auditor, Connection};
use stepshell_frontend_server::Server;
use stepshell_operator::Operator;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::flags::{OperatorFlags, SharedFlags, WebFlags};
use crate::listen::ListenAddress;
use crate::{monitor, settings};

/// The last Events get this long, within Kubernetes' 30 s of grace.
const FLUSH_TIME: std::time::Duration = std::time::Duration::from_secs(5);

pub async fn run(
    shared: SharedFlags,
    web: Option<WebFlags>,
    operator: Option<OperatorFlags>,
) -> anyhow::Result<()> {
    start_logging(shared.log_level);
    let web = web.map(|flags| settings::web(&shared, flags)).transpose()?;
    let kubeconfig = shared
        .kubeconfig
        .as_ref()
        .filter(|path| !path.is_empty())
        .map(std::path::Path::new);
    let connection = Connection::open(kubeconfig, settings::groups(&shared.pinned_groups)).await?;
    let auditor = Auditor::new(&connection, shared.audit_events);
    let mut registry = Registry::with_prefix("stepshell");

    let web = web.map(|(address, settings, auth)| {
        let server = Server::new(&connection, settings, auth, auditor.clone(), &mut registry)
            .map_err(anyhow::Error::msg)?;
        anyhow::Ok((server, address.bind()?))
    });
    let web = web.transpose()?;
    let operator = operator.map(|flags| {
        let (webhook_address, settings) = settings::operator(&shared, flags)?;
        anyhow::Ok((
            Operator::new(&connection, settings, auditor.clone(), &mut registry),
            webhook_address.map(ListenAddress::bind).transpose()?,
        ))
    });
    let operator = operator.transpose()?;
    let monitor_listener = shared.metrics_listen.map(ListenAddress::bind).transpose()?;
    let shutdown = cancel_on_signal()?;

    let halves = (
        web.as_ref().map(|(server, _)| server.clone()),
        operator.as_ref().map(|(operator, _)| operator.clone()),
    );
    let readiness = move || {
        halves
            .0
            .as_ref()
            .map_or(Ok(()), Server::readiness)
            .and(halves.1.as_ref().map_or(Ok(()), Operator::readiness))
    };
    tokio::try_join!(
        async {
            let Some((server, listener)) = web else {
                return Ok(());
            };
            tracing::info!(address = %listener.local_addr()?, "serving the page");
            server.run(listener, shutdown.clone()).await
        },
        async {
            let Some((operator, webhook_listener)) = operator else {
                return Ok(());
            };
            operator.run(webhook_listener, shutdown.clone()).await
        },
        async {
            let Some(listener) = monitor_listener else {
                return Ok(());
            };
            monitor::serve(listener, registry, readiness, shutdown.clone()).await
        },
    )?;
    tokio::time::timeout(FLUSH_TIME, auditor.flush()).await.ok();
    Ok(())
}

/// Libraries stay at warn: below it they log URLs, which hold commands and login codes.
fn start_logging(level: Level) {
    let filter = Targets::new()
        .with_default(level.min(Level::WARN))
        .with_target("stepshell", level);
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_current_span(false)
        .with_span_list(false);
    tracing_subscriber::registry()
        .with(lines.with_writer(std::io::stderr))
        .with(filter)
        .init();
}

fn cancel_on_signal() -> anyhow::Result<CancellationToken> {
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let shutdown = CancellationToken::new();
    let trigger = shutdown.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("shutting down");
        trigger.cancel();
    });
    Ok(shutdown)
}
