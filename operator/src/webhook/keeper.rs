//! Keeping three things in step: the certificates in the webhook's Secret, those that the API server
//! trusts, and the one that we serve. Every replica does it.

use std::convert::Infallible;
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Client};
use kube_runtime::{WatchStreamExt, watcher};
use parking_lot::Mutex;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use serde_json::json;
use stepshell_access::{ApiError, within_deadline};

use super::certificates::{self, Certificate};
use crate::settings::NamespacedName;

const SECRET_KEY: &str = "certificates.json";
/// How often the certificates' ages are checked when nothing changes.
const CHECK_INTERVAL: Duration = Duration::from_secs(600);
const RETRY_DELAY: Duration = Duration::from_secs(2);

/// Whatever goes wrong here is logged and tried again, so its type does not matter.
type AnyError = Box<dyn Error + Send + Sync>;

pub(super) struct CertificateKeeper {
    secrets: Api<Secret>,
    configurations: Api<MutatingWebhookConfiguration>,
    /// The Secret and the webhook's configuration have the Service's name.
    service: NamespacedName,
    serving: Mutex<Option<Arc<CertifiedKey>>>,
}

impl CertificateKeeper {
    pub fn new(own_account: Client, service: NamespacedName) -> Self {
        Self {
            secrets: Api::namespaced(own_account.clone(), &service.namespace),
            configurations: Api::all(own_account),
            service,
            serving: Mutex::default(),
        }
    }

    pub fn has_certificate(&self) -> bool {
        self.serving.lock().is_some()
    }

    /// Brings all in step whenever the Secret or the configuration changes, and at intervals.
    pub async fn run(&self) -> Infallible {
        let selector = format!("metadata.name={}", self.service.name);
        let by_name = watcher::Config::default().fields(&selector);
        let secrets = watcher(self.secrets.clone(), by_name.clone()).default_backoff();
        let configurations = watcher(self.configurations.clone(), by_name).default_backoff();
        let mut changes = stream::select(secrets.map(drop), configurations.map(drop)).boxed();
        loop {
            let delay = match self.sync().await {
                Ok(()) => CHECK_INTERVAL,
                Err(error) => {
                    tracing::warn!(%error, "cannot keep the webhook's certificate");
                    RETRY_DELAY
                }
            };
            tokio::time::timeout(delay, changes.next()).await.ok();
        }
    }

    async fn sync(&self) -> Result<(), AnyError> {
        let now = Timestamp::now();
        let current = self.renew_in_secret(now).await?;
        let to_serve = certificates::to_serve(&current, now).and_then(Certificate::for_serving);
        *self.serving.lock() = to_serve.map(Arc::new);
        self.trust(&current).await?;
        Ok(())
    }

    /// Renews the certificates in the Secret if that is due, and returns those that it then holds.
    async fn renew_in_secret(&self, now: Timestamp) -> Result<Vec<Certificate>, AnyError> {
        let NamespacedName { namespace, name } = &self.service;
        let mut secret = within_deadline(self.secrets.get(name)).await?;
        let data = secret.data.get_or_insert_default();
        let stored: Vec<Certificate> = match data.get(SECRET_KEY) {
            // Content that cannot be read is replaced.
            Some(ByteString(json)) => serde_json::from_slice(json).unwrap_or_default(),
            None => Vec::new(),
        };
        let host = format!("{name}.{namespace}.svc");
        let current = certificates::renewed(stored.clone(), &host, now)?;
        if current != stored {
            let json = serde_json::to_vec(&current)?;
            data.insert(SECRET_KEY.to_owned(), ByteString(json));
            within_deadline(self.secrets.replace(name, &PostParams::default(), &secret)).await?;
        }
        Ok(current)
    }

    /// Makes the API server trust these certificates, and no others, for our webhooks.
    async fn trust(&self, certificates: &[Certificate]) -> Result<(), ApiError> {
        let pems = certificates
            .iter()
            .map(|certificate| certificate.pem.as_str());
        let bundle = ByteString(pems.collect::<String>().into_bytes());
        let name = &self.service.name;
        let configuration = within_deadline(self.configurations.get(name)).await?;
        for webhook in configuration.webhooks.unwrap_or_default() {
            if webhook.client_config.ca_bundle.as_ref() == Some(&bundle) {
                continue;
            }
            // A strategic patch finds the webhook by its name, wherever it is in the list.
            let patch = Patch::Strategic(json!({
                "webhooks": [{"name": webhook.name, "clientConfig": {"caBundle": bundle}}],
            }));
            let params = PatchParams::default();
            within_deadline(self.configurations.patch(name, &params, &patch)).await?;
        }
        Ok(())
    }
}

impl ResolvesServerCert for CertificateKeeper {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.serving.lock().clone()
    }
}

/// rustls requires this. It leaves out the key.
impl fmt::Debug for CertificateKeeper {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.service.fmt(formatter)
    }
}
