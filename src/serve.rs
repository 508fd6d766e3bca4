//! Running the web server, the operator, or both, until a signal ends them.

use anyhow::{Context, ensure};
use stepshell_access::{Connection, Identity};
use stepshell_frontend_server::{self as frontend, Server, is_local_host};
use stepshell_operator::{self as operator, Operator};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::flags::{OperatorFlags, SharedFlags, WebFlags};
use crate::listen::ListenAddress;
use crate::monitor;

pub async fn run(shared: SharedFlags, web: Option<WebFlags>, operator: Option<OperatorFlags>) -> anyhow::Result<()> {
    start_logging(shared.log_level);
    let web = web.map(|flags| web_settings(&shared, flags)).transpose()?;
    let connection = Connection::open(shared.kubeconfig.as_deref()).await?;
    let server =
        web.map(|(address, settings)| anyhow::Ok((address.bind()?, Server::new(&connection, settings)))).transpose()?;
    let operator = operator.map(|flags| Operator::new(&connection, operator_settings(&shared, flags)));
    let monitor_listener = shared.metrics_listen.map(ListenAddress::bind).transpose()?;
    let shutdown = cancel_on_signal()?;

    let halves = (server.as_ref().map(|(_, server)| server.clone()), operator.clone());
    let readiness = move || {
        halves.0.as_ref().map_or(Ok(()), Server::readiness).and(halves.1.as_ref().map_or(Ok(()), Operator::readiness))
    };
    tokio::try_join!(
        async {
            let Some((listener, server)) = server else { return Ok(()) };
            tracing::info!(address = %listener.local_addr()?, "serving the page");
            server.run(listener, shutdown.clone()).await
        },
        async {
            let Some(operator) = operator else { return Ok(()) };
            operator.run(shutdown.clone()).await;
            Ok(())
        },
        async {
            let Some(listener) = monitor_listener else { return Ok(()) };
            monitor::serve(listener, readiness, shutdown.clone()).await
        },
    )?;
    Ok(())
}

/// Libraries stay at warn: below it they log URLs, which hold commands and login codes.
fn start_logging(level: Level) {
    let filter = Targets::new().with_default(level.min(Level::WARN)).with_target("stepshell", level);
    let lines =
        tracing_subscriber::fmt::layer().json().flatten_event(true).with_current_span(false).with_span_list(false);
    tracing_subscriber::registry().with(lines.with_writer(std::io::stderr)).with(filter).init();
}

fn cancel_on_signal() -> anyhow::Result<CancellationToken> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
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

fn operator_settings(shared: &SharedFlags, flags: OperatorFlags) -> operator::Settings {
    let OperatorFlags { debug_image, max_lifetime } = flags;
    operator::Settings {
        base_url: shared.base_url.as_ref().map(|site| site.base_url().to_owned()),
        debug_image,
        debug_ttl_seconds: shared.debug_ttl,
        max_lifetime_seconds: max_lifetime,
    }
}

fn web_settings(shared: &SharedFlags, flags: WebFlags) -> anyhow::Result<(ListenAddress, frontend::Settings)> {
    let WebFlags {
        mut listen,
        auth_mode,
        allow_insecure_none,
        allowed_hosts,
        dev_user,
        dev_groups,
        namespaces,
        default_command,
        argo_enabled,
        argo_ui_url,
    } = flags;
    let site = shared.base_url.clone().context("--base-url is required: the address at which users open the page")?;
    auth_mode.context("--auth.mode is required")?;
    let dev_user = dev_user.context("--auth.mode none needs --dev.user: the user to act as")?;
    let mut allowed_hosts = without_blanks(allowed_hosts);
    if !allow_insecure_none {
        const ADVICE: &str = "--auth.mode none gives every visitor that user's rights, so it serves this machine only, unless --auth.allow-insecure-none is set";
        ensure!(is_local_host(site.host()), "--base-url is not a localhost URL: {ADVICE}");
        ensure!(
            allowed_hosts.iter().all(|host| is_local_host(host)),
            "--allowed-hosts names another machine: {ADVICE}"
        );
        listen = listen.loopback_only().context(ADVICE)?;
        if allowed_hosts.is_empty() {
            allowed_hosts = ["localhost", "127.0.0.1", "[::1]", site.host()].map(str::to_owned).into();
        }
    }
    tracing::warn!(user = dev_user, "there is no login: every visitor acts as this user");
    let default_command = shlex::split(&default_command).filter(|words| !words.is_empty());
    let settings = frontend::Settings {
        site,
        dev_identity: Identity::new(&dev_user, without_blanks(dev_groups))?,
        allowed_hosts,
        namespaces: without_blanks(namespaces),
        default_command: default_command.context("--exec.default-command is empty, or has an unclosed quote")?,
        argo_enabled,
        argo_ui_url: argo_ui_url.map(|site| site.base_url().to_owned()),
        debug_ttl_seconds: shared.debug_ttl,
    };
    Ok((listen, settings))
}

/// An empty variable splits into one empty item.
fn without_blanks(items: Vec<String>) -> Vec<String> {
    items.iter().map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect()
}
