//! Keeping the webhook's Secret, the API server's trust and our own TLS in step. Every replica does it.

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
use stepshell_access::within_deadline;

use super::certificates::{self, Certificate};
use crate::NamespacedName;

const SECRET_KEY: &str = "certificates.json";
const CHECK_INTERVAL: Duration = Duration::from_secs(600);
const RETRY_DELAY: Duration = Duration::from_secs(2);

pub(super) struct Keeper {
    secrets: Api<Secret>,
    configurations: Api<MutatingWebhookConfiguration>,
    service: NamespacedName,
    serving: Mutex<Option<Arc<CertifiedKey>>>,
}

impl Keeper {
    pub fn new(own_account: Client, service: NamespacedName) -> Self {
        Self {
            secrets: Api::namespaced(own_account.clone(), &service.namespace),
            configurations: Api::all(own_account),
            service,
            serving: Mutex::default(),
        }
    }

    pub fn readiness(&self) -> Result<(), String> {
        self.serving
            .lock()
            .as_ref()
            .map(drop)
            .ok_or_else(|| "the webhook has no certificate yet".to_owned())
    }

    pub async fn run(&self) -> Infallible {
        let by_name =
            watcher::Config::default().fields(&format!("metadata.name={}", self.service.name));
        let secrets = watcher(self.secrets.clone(), by_name.clone())
            .default_backoff()
            .map(drop);
        let configurations = watcher(self.configurations.clone(), by_name)
            .default_backoff()
            .map(drop);
        let mut changes = stream::select(secrets, configurations).boxed();
        loop {
            let delay = self.sync().await.map_or_else(
                |error| {
                    tracing::warn!(%error, "cannot keep the webhook's certificate");
                    RETRY_DELAY
                },
                |()| CHECK_INTERVAL,
            );
            tokio::time::timeout(delay, changes.next()).await.ok();
        }
    }

    async fn sync(&self) -> Result<(), Box<dyn Error + Send + Sync>> {
        let (NamespacedName { namespace, name }, now) = (&self.service, Timestamp::now());
        let mut secret = within_deadline(self.secrets.get(name)).await?;
        let data = secret.data.get_or_insert_default();
        let stored: Vec<Certificate> = data
            .get(SECRET_KEY)
            .and_then(|json| serde_json::from_slice(&json.0).ok())
            .unwrap_or_default();
        let current =
            certificates::renewed(stored.clone(), &format!("{name}.{namespace}.svc"), now)?;
        if current != stored {
            data.insert(
                SECRET_KEY.to_owned(),
                ByteString(serde_json::to_vec(&current)?),
            );
            within_deadline(self.secrets.replace(name, &PostParams::default(), &secret)).await?;
        }
        *self.serving.lock() = certificates::to_serve(&current, now)
            .and_then(Certificate::for_serving)
            .map(Arc::new);

        let bundle = ByteString(
            current
                .iter()
                .flat_map(|certificate| certificate.pem.bytes())
                .collect(),
        );
        let webhooks = within_deadline(self.configurations.get(name))
            .await?
            .webhooks
            .unwrap_or_default();
        for webhook in webhooks
            .iter()
            .filter(|webhook| webhook.client_config.ca_bundle.as_ref() != Some(&bundle))
        {
            let patch = Patch::Strategic(
                json!({"webhooks": [{"name": webhook.name, "clientConfig": {"caBundle": bundle}}]}),
            );
            within_deadline(
                self.configurations
                    .patch(name, &PatchParams::default(), &patch),
            )
            .await?;
        }
        Ok(())
    }
}

impl ResolvesServerCert for Keeper {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.serving.lock().clone()
    }
}

impl fmt::Debug for Keeper {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.service.fmt(formatter)
    }
}
