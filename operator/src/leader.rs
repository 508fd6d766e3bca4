//! Leader election on a Lease.
//!
//! Every write is a compare-and-swap, and every timeout runs on our own clock. A leader that cannot
//! renew stops before a standby may take over, whatever the two clocks say.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use prometheus_client::metrics::gauge::Gauge;
use stepshell_access::{ApiError, within_deadline};
use stepshell_crds::short_hash;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::settings::NamespacedName;

// Kubernetes' own controllers use these three values.
/// A standby takes over a Lease that it has seen unchanged for this long.
const LEASE_SECONDS: u8 = 15;
/// A leader stops when it has not renewed the Lease for this long.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
/// The wait between tries to take or renew the Lease.
const RETRY_PERIOD: Duration = Duration::from_secs(2);

/// This replica, as one of those that may lead.
pub(crate) struct Candidate {
    leases: Api<Lease>,
    lease_name: String,
    own_name: String,
    leading: Gauge,
    last_seen: Option<SeenVersion>,
}

/// A version of the Lease, and when we first saw it.
struct SeenVersion {
    resource_version: Option<String>,
    since: Instant,
}

#[derive(PartialEq)]
enum Holder {
    ThisReplica,
    AnotherReplica,
}

impl Candidate {
    pub fn new(
        own_account: Client,
        lease: &NamespacedName,
        own_name: Option<String>,
        leading: Gauge,
    ) -> Self {
        Self {
            leases: Api::namespaced(own_account, &lease.namespace),
            lease_name: lease.name.clone(),
            own_name: own_name.unwrap_or_else(random_name),
            leading,
            last_seen: None,
        }
    }

    /// Runs `work` during each term as leader, and drops it when the term ends. `work` must return
    /// after `shutdown`.
    pub async fn while_leading<Work: Future<Output = ()>>(
        mut self,
        work: impl Fn() -> Work,
        shutdown: &CancellationToken,
    ) {
        while let Some(elected_at) = shutdown.run_until_cancelled(self.campaign()).await {
            tracing::info!(replica = self.own_name, "leading");
            self.leading.set(1);
            tokio::select! {
                () = work() => {}
                () = self.keep_renewing(elected_at) => {
                    tracing::error!("no longer leading: the Lease could not be renewed");
                }
            }
            self.leading.set(0);
        }
        // Without this a standby would wait for the whole Lease to run out.
        timeout(RETRY_PERIOD, self.resign()).await.ok();
    }

    /// Tries until the Lease is ours. Returns when the winning try began, as the term counts from
    /// before the write.
    async fn campaign(&mut self) -> Instant {
        loop {
            let started = Instant::now();
            if let Ok(result) = timeout(RENEW_DEADLINE, self.take_or_renew()).await {
                match result {
                    Ok(Holder::ThisReplica) => return started,
                    Ok(Holder::AnotherReplica) => {}
                    // Another replica was quicker.
                    Err(error) if error.is_conflict() => {}
                    Err(error) => tracing::warn!(%error, "cannot take the Lease"),
                }
            }
            sleep(RETRY_PERIOD).await;
        }
    }

    /// Renews the Lease, and returns once it is lost or the deadline for a renewal has passed.
    async fn keep_renewing(&mut self, elected_at: Instant) {
        let mut deadline = elected_at + RENEW_DEADLINE;
        loop {
            if timeout_at(deadline, sleep(RETRY_PERIOD)).await.is_err() {
                return;
            }
            let started = Instant::now();
            let Ok(result) = timeout_at(deadline, self.take_or_renew()).await else {
                return;
            };
            match result {
                Ok(Holder::ThisReplica) => deadline = started + RENEW_DEADLINE,
                Ok(Holder::AnotherReplica) => return,
                Err(error) => tracing::warn!(%error, "cannot renew the Lease"),
            }
        }
    }

    /// Writes our name into the Lease unless another replica holds it. Returns who then does.
    async fn take_or_renew(&mut self) -> Result<Holder, ApiError> {
        let Some(mut lease) = within_deadline(self.leases.get_opt(&self.lease_name)).await? else {
            self.create_lease().await?;
            return Ok(Holder::ThisReplica);
        };
        let unchanged_for = self.note_version(&lease);
        let spec = lease.spec.unwrap_or_default();
        let Some(claimed) = claim(spec, &self.own_name, unchanged_for, Timestamp::now()) else {
            return Ok(Holder::AnotherReplica);
        };
        lease.spec = Some(claimed);
        let params = PostParams::default();
        within_deadline(self.leases.replace(&self.lease_name, &params, &lease)).await?;
        Ok(Holder::ThisReplica)
    }

    async fn create_lease(&self) -> Result<(), ApiError> {
        let unheld = LeaseSpec::default();
        let lease = Lease {
            metadata: ObjectMeta {
                name: Some(self.lease_name.clone()),
                ..Default::default()
            },
            spec: claim(unheld, &self.own_name, Duration::ZERO, Timestamp::now()),
        };
        within_deadline(self.leases.create(&PostParams::default(), &lease)).await?;
        Ok(())
    }

    /// Notes the Lease's version, and returns for how long we have seen that same one.
    fn note_version(&mut self, lease: &Lease) -> Duration {
        let resource_version = lease.metadata.resource_version.clone();
        if let Some(seen) = &self.last_seen
            && seen.resource_version == resource_version
        {
            return seen.since.elapsed();
        }
        self.last_seen = Some(SeenVersion {
            resource_version,
            since: Instant::now(),
        });
        Duration::ZERO
    }

    /// Takes our name out of the Lease, if it is there.
    async fn resign(&self) -> kube::Result<()> {
        let mut lease = self.leases.get(&self.lease_name).await?;
        if let Some(spec) = &mut lease.spec
            && spec.holder_identity.as_ref() == Some(&self.own_name)
        {
            spec.holder_identity = None;
            let params = PostParams::default();
            self.leases
                .replace(&self.lease_name, &params, &lease)
                .await?;
        }
        Ok(())
    }
}

fn random_name() -> String {
    short_hash(&rand::random::<[u8; 16]>(), 16)
}

/// Returns the Lease as it would be in our hands, or none while another holder is alive.
fn claim(
    mut spec: LeaseSpec,
    own_name: &str,
    unchanged_for: Duration,
    now: Timestamp,
) -> Option<LeaseSpec> {
    let holder = spec.holder_identity.as_deref().unwrap_or_default();
    if holder != own_name {
        let has_run_out = unchanged_for >= Duration::from_secs(LEASE_SECONDS.into());
        if !holder.is_empty() && !has_run_out {
            return None;
        }
        spec.holder_identity = Some(own_name.to_owned());
        spec.acquire_time = Some(MicroTime(now));
        spec.lease_transitions = match spec.lease_transitions {
            Some(count) => Some(count.saturating_add(1)),
            None => Some(0),
        };
    }
    spec.renew_time = Some(MicroTime(now));
    spec.lease_duration_seconds = Some(LEASE_SECONDS.into());
    Some(spec)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_taken_only_when_free_ours_or_silent() {
        for (holder, seconds, taken) in [
            (None, 0, true),
            (Some("me"), 0, true),
            (Some("other"), 14, false),
            (Some("other"), 15, true),
        ] {
            let spec = LeaseSpec {
                holder_identity: holder.map(str::to_owned),
                ..Default::default()
            };
            let claimed = claim(
                spec,
                "me",
                Duration::from_secs(seconds),
                Timestamp::UNIX_EPOCH,
            );
            assert_eq!(
                claimed.and_then(|spec| spec.holder_identity).as_deref(),
                taken.then_some("me"),
                "{holder:?} {seconds}"
            );
        }
    }
}
