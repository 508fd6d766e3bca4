//! Reading the guard from the cluster.

use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::{
    ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
};
use kube::{Api, Client};
use kube_runtime::{WatchStreamExt, watcher};
use prometheus_client::metrics::gauge::Gauge;
use stepshell_access::{ApiError, within_deadline};
use stepshell_crds::guard::{self, Guard};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

const RETRY_DELAY: Duration = Duration::from_secs(2);

/// The guard, or what is wrong with it.
pub(crate) type Verdict = Result<Guard, String>;

pub(crate) struct GuardWatch {
    client: Client,
    last_seen: watch::Receiver<Verdict>,
    _task: AbortOnDropHandle<()>,
}

impl GuardWatch {
    pub fn start(client: Client, in_place: Gauge) -> Self {
        let (publish, last_seen) =
            watch::channel(Err("the admission policy has not been read yet".to_owned()));
        let task = AbortOnDropHandle::new(tokio::spawn(keep_watching(
            client.clone(),
            publish,
            in_place,
        )));
        Self {
            client,
            last_seen,
            _task: task,
        }
    }

    /// Asks the API server afresh. A watch can lag, and a forged object only needs that moment.
    pub async fn verdict(&self) -> Result<Verdict, ApiError> {
        read(&self.client).await
    }

    pub fn last_seen(&self) -> Verdict {
        self.last_seen.borrow().clone()
    }

    pub fn readiness(&self) -> Result<(), String> {
        let guard = self.last_seen()?;
        if Timestamp::now() < guard.vouches_from {
            Err("the admission policy is new, and is taking effect".to_owned())
        } else {
            Ok(())
        }
    }

    pub fn changes(&self) -> impl Stream<Item = ()> + Send + use<> {
        stream::unfold(self.last_seen.clone(), |mut seen| async move {
            seen.changed().await.ok().map(|()| ((), seen))
        })
    }
}

async fn read(client: &Client) -> Result<Verdict, ApiError> {
    let (policies, bindings) = (Api::all(client.clone()), Api::all(client.clone()));
    let (policy, binding) = tokio::try_join!(
        within_deadline(policies.get_opt(guard::name())),
        within_deadline(bindings.get_opt(guard::name()))
    )?;
    Ok(Guard::inspect(policy.as_ref(), binding.as_ref()))
}

async fn keep_watching(client: Client, publish: watch::Sender<Verdict>, in_place: Gauge) {
    let by_name = watcher::Config::default().fields(&format!("metadata.name={}", guard::name()));
    let policies = watcher(
        Api::<ValidatingAdmissionPolicy>::all(client.clone()),
        by_name.clone(),
    )
    .default_backoff()
    .map(drop);
    let bindings = watcher(
        Api::<ValidatingAdmissionPolicyBinding>::all(client.clone()),
        by_name,
    )
    .default_backoff()
    .map(drop);
    let mut events = stream::select(policies, bindings).boxed();
    loop {
        let reading = read(&client).await;
        let was_read = reading.is_ok();
        let verdict = reading
            .unwrap_or_else(|error| Err(format!("cannot read the admission policy: {error}")));
        in_place.set(verdict.is_ok().into());
        if *publish.borrow() != verdict {
            match &verdict {
                Ok(guard) => tracing::info!(since = %guard.vouches_from, "the guard is in place"),
                Err(problem) => {
                    tracing::error!(problem, "acting on nothing until the guard is in place")
                }
            }
            publish.send_replace(verdict).ok();
        }
        if was_read {
            events.next().await;
        } else {
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }
}
