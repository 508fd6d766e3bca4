//! stepshell's web server: login, the JSON API, the terminal bridge and the page.
//!
//! It reads the cluster and opens terminals as the caller. It changes no pod and no workflow: it creates our
//! resources as the caller, and waits for the operator to act on them.

mod api;
mod app;
mod assets;
mod auth;
mod bindings;
mod caller;
mod error;
mod metrics;
mod names;
mod peer;
mod perimeter;
mod requests;
mod session;
mod site;
mod terminal;

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use actix_web::middleware::from_fn;
use actix_web::{HttpResponse, HttpServer, web};
use ipnet::IpNet;
use prometheus_client::registry::Registry;
use stepshell_access::{Auditor, Connection};
use tokio_util::sync::CancellationToken;

pub use crate::api::openapi_document;
use crate::app::App;
use crate::auth::Auth;
pub use crate::auth::{AuthSettings, ClaimMapping, ProviderSettings, SessionKey};
pub use crate::site::{Site, is_local_host};

/// Longer than a load balancer's usual 60 s, or it would reuse connections that we have closed.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
/// The time that terminals, and then ordinary requests, each get to end at shutdown.
const DRAIN_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Settings {
    pub site: Site,
    /// Those whose X-Forwarded-For is believed.
    pub trusted_proxies: Vec<IpNet>,
    /// The only names that a request's Host header may hold; empty allows all.
    pub allowed_hosts: Vec<String>,
    /// Offered to those who may not list namespaces.
    pub namespaces: Vec<String>,
    /// Whether to look for more of them in RoleBindings.
    pub discovers_namespaces: bool,
    pub default_command: Vec<String>,
    pub terminal: TerminalSettings,
    /// Where other replicas reach this one.
    pub own_address: SocketAddr,
    pub argo_enabled: bool,
    pub argo_ui_url: Option<String>,
    pub debug_ttl_seconds: i32,
    pub max_lifetime_seconds: i32,
    pub agent_image: String,
}

#[derive(Clone, Copy, Debug)]
pub struct TerminalSettings {
    /// How long a terminal waits for its client to come back.
    pub grace: Duration,
    pub idle_timeout: Duration,
    pub ping_interval: Duration,
    pub max_per_user: usize,
    pub max_per_minute: u32,
}

#[derive(Clone)]
pub struct Server {
    app: web::Data<App>,
}

impl Server {
    pub fn new(
        connection: &Connection,
        settings: Settings,
        auth: AuthSettings,
        auditor: Auditor,
        registry: &mut Registry,
    ) -> Result<Self, String> {
        let auth = Auth::new(auth, &settings.site)?;
        Ok(Self {
            app: web::Data::new(App::new(connection, settings, auth, auditor, registry)),
        })
    }

    /// Whether a request made now could be served; if not, why.
    pub fn readiness(&self) -> Result<(), String> {
        self.app.readiness()
    }

    pub async fn run(
        self,
        listener: TcpListener,
        shutdown: CancellationToken,
    ) -> std::io::Result<()> {
        let app = self.app.clone();
        let routes = move || {
            let site = web::scope(app.settings.site.path_prefix())
                .wrap(from_fn(perimeter::check))
                .wrap(from_fn(metrics::measure))
                .configure(auth::routes)
                .configure(api::routes)
                .route("/ws/exec", web::get().to(terminal::open))
                .default_service(web::to(assets::serve));
            actix_web::App::new()
                .app_data(app.clone())
                .wrap(perimeter::security_headers())
                .route("/healthz", web::get().to(async || "ok\n"))
                .route("/readyz", web::get().to(ready))
                .service(site)
        };
        // Terminals run on the workers, so they are closed and recorded before the workers stop.
        let drained = async move {
            shutdown.cancelled().await;
            tokio::time::timeout(DRAIN_TIME, self.app.close_terminals())
                .await
                .ok();
        };
        HttpServer::new(routes)
            .keep_alive(KEEP_ALIVE)
            .shutdown_timeout(DRAIN_TIME.as_secs())
            .shutdown_signal(drained)
            .listen(listener)?
            .run()
            .await
    }
}

async fn ready(app: web::Data<App>) -> Result<HttpResponse, error::HttpError> {
    app.readiness()
        .map_err(|problem| error::HttpError::new(503, problem))?;
    Ok(HttpResponse::Ok().body("ok\n"))
}
