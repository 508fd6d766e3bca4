//! Reading the guard from the cluster: the admission policy that vouches for requesters, and its
//! binding. `stepshell_crds::guard` holds the policy itself, and judges what is read here.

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
use stepshell_crds::guard::{Guard, Variant};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

const RETRY_DELAY: Duration = Duration::from_secs(2);

#[derive(Clone, PartialEq)]
pub(crate) enum Verdict {
    /// The policy and its binding are as we ship them.
    InPlace(Guard),
    /// No requester can be trusted, for this reason.
    Broken(String),
}

impl Verdict {
    pub fn is_in_place(&self) -> bool {
        matches!(self, Self::InPlace(_))
    }
}

/// Follows the guard in the background, until it is dropped.
pub(crate) struct GuardWatch {
    client: Client,
    variant: Variant,
    last_seen: watch::Receiver<Verdict>,
    _task: AbortOnDropHandle<()>,
}

impl GuardWatch {
    pub fn start(client: Client, variant: Variant, in_place: Gauge) -> Self {
        let unread = Verdict::Broken("the admission policy has not been read yet".to_owned());
        let (verdicts, last_seen) = watch::channel(unread);
        let task = tokio::spawn(keep_watching(client.clone(), variant, verdicts, in_place));
        Self {
            client,
            variant,
            last_seen,
            _task: AbortOnDropHandle::new(task),
        }
    }

    /// Asks the API server. A watch can lag, and a forged object needs only that moment.
    pub async fn read_afresh(&self) -> Result<Verdict, ApiError> {
        read(&self.client, self.variant).await
    }

    /// The watch's latest verdict, which is not enough to impersonate anyone on.
    pub fn last_seen(&self) -> Verdict {
        self.last_seen.borrow().clone()
    }

    /// Says whether the guard would vouch for an object created now, and if not, why.
    pub fn readiness(&self) -> Result<(), String> {
        match self.last_seen() {
            Verdict::Broken(problem) => Err(problem),
            Verdict::InPlace(guard) if Timestamp::now() < guard.vouches_from => {
                Err("the admission policy is new, and is taking effect".to_owned())
            }
            Verdict::InPlace(_) => Ok(()),
        }
    }

    /// Yields each time that the verdict changes.
    pub fn changes(&self) -> impl Stream<Item = ()> + Send + use<> {
        stream::unfold(self.last_seen.clone(), |mut verdicts| async move {
            verdicts.changed().await.ok()?;
            Some(((), verdicts))
        })
    }
}

async fn read(client: &Client, variant: Variant) -> Result<Verdict, ApiError> {
    let policies = Api::<ValidatingAdmissionPolicy>::all(client.clone());
    let bindings = Api::<ValidatingAdmissionPolicyBinding>::all(client.clone());
    let (policy, binding) = tokio::try_join!(
        within_deadline(policies.get_opt(variant.name())),
        within_deadline(bindings.get_opt(variant.name()))
    )?;
    match Guard::inspect_variant(variant, policy.as_ref(), binding.as_ref()) {
        Ok(guard) => Ok(Verdict::InPlace(guard)),
        Err(problem) => Ok(Verdict::Broken(problem)),
    }
}

/// Reads the guard again whenever either of its two objects may have changed.
async fn keep_watching(
    client: Client,
    variant: Variant,
    verdicts: watch::Sender<Verdict>,
    in_place: Gauge,
) {
    let mut events = watch_events(&client, variant).boxed();
    loop {
        match read(&client, variant).await {
            Ok(verdict) => {
                publish(verdict, &verdicts, &in_place);
                events.next().await;
            }
            Err(error) => {
                let problem = format!("cannot read the admission policy: {error}");
                publish(Verdict::Broken(problem), &verdicts, &in_place);
                tokio::time::sleep(RETRY_DELAY).await;
            }
        }
    }
}

/// Yields for each event or error in the watches of the policy and its binding.
fn watch_events(client: &Client, variant: Variant) -> impl Stream<Item = ()> + Send + use<> {
    let by_name = watcher::Config::default().fields(&format!("metadata.name={}", variant.name()));
    let policies = Api::<ValidatingAdmissionPolicy>::all(client.clone());
    let bindings = Api::<ValidatingAdmissionPolicyBinding>::all(client.clone());
    let policy_events = watcher(policies, by_name.clone()).default_backoff();
    let binding_events = watcher(bindings, by_name).default_backoff();
    stream::select(policy_events.map(drop), binding_events.map(drop))
}

fn publish(verdict: Verdict, verdicts: &watch::Sender<Verdict>, in_place: &Gauge) {
    in_place.set(verdict.is_in_place().into());
    if *verdicts.borrow() == verdict {
        return;
    }
    match &verdict {
        Verdict::InPlace(guard) => {
            tracing::info!(since = %guard.vouches_from, "the guard is in place");
        }
        Verdict::Broken(problem) => {
            tracing::error!(problem, "acting on nothing until the guard is in place");
        }
    }
    verdicts.send_replace(verdict);
}
