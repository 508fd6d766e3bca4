//! Serving the mutating webhook, which fills in `spec.requester`. It is a convenience: the admission
//! policy is the boundary.
//!
//! `requester` answers each review. The `keeper` stores and renews the `certificates` for its TLS.

mod certificates;
mod keeper;
mod requester;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use actix_web::{App, HttpServer, web};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use stepshell_access::{Connection, Impersonator};
use tokio_util::sync::CancellationToken;

use self::keeper::CertificateKeeper;
use crate::settings::NamespacedName;

/// A review holds an object twice, and etcd takes none above 1.5 MiB.
const MAX_REVIEW_BYTES: usize = 4 << 20;
/// How long the reviews in progress get when the operator stops.
const SHUTDOWN_SECONDS: u64 = 2;

#[derive(Clone)]
pub(crate) struct Webhook {
    keeper: Arc<CertificateKeeper>,
    impersonator: Impersonator,
}

impl Webhook {
    pub fn new(connection: &Connection, service: NamespacedName) -> Self {
        Self {
            keeper: Arc::new(CertificateKeeper::new(connection.own_account(), service)),
            impersonator: connection.impersonator(),
        }
    }

    pub fn readiness(&self) -> Result<(), String> {
        if !self.keeper.has_certificate() {
            return Err("the webhook has no certificate yet".to_owned());
        }
        Ok(())
    }

    /// Answers reviews, and keeps the certificate fresh, until `shutdown`.
    pub async fn serve(
        &self,
        listener: TcpListener,
        shutdown: CancellationToken,
    ) -> io::Result<()> {
        let impersonator = web::Data::new(self.impersonator.clone());
        let routes = move || {
            App::new()
                .app_data(impersonator.clone())
                .app_data(web::JsonConfig::default().limit(MAX_REVIEW_BYTES))
                .route("/requester", web::post().to(requester::review))
        };
        let server = HttpServer::new(routes)
            .workers(1)
            .shutdown_timeout(SHUTDOWN_SECONDS)
            .shutdown_signal(shutdown.cancelled_owned())
            .listen_rustls_0_23(listener, self.tls_config()?)?
            .run();
        tokio::select! {
            result = server => result,
            never = self.keeper.run() => match never {},
        }
    }

    fn tls_config(&self) -> io::Result<ServerConfig> {
        let Some(provider) = CryptoProvider::get_default() else {
            return Err(io::Error::other("TLS is not set up"));
        };
        let config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_cert_resolver(self.keeper.clone());
        Ok(config)
    }
}
