//! Leader election on a Lease.
//!
//! Every write is a compare-and-swap, and every timeout runs on our own clock. A leader that cannot renew stops before
//! a standby may take over, whatever the two clocks say.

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

use crate::NamespacedName;

// Kubernetes' own controllers use these three.
const LEASE_SECONDS: u8 = 15;
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RETRY_PERIOD: Duration = Duration::from_secs(2);

pub(crate) struct Candidate {
    leases: Api<Lease>,
    lease_name: String,
    own_name: String,
    leading: Gauge,
    /// The Lease's last version, and when we first saw it.
    last_seen: Option<(Option<String>, Instant)>,
}

impl Candidate {
    pub fn new(
        own_account: Client,
        lease: &NamespacedName,
        own_name: Option<String>,
        leading: Gauge,
    ) -> Self {
        let own_name = own_name.unwrap_or_else(|| short_hash(&rand::random::<[u8; 16]>(), 16));
        Self {
            leases: Api::namespaced(own_account, &lease.namespace),
            lease_name: lease.name.clone(),
            own_name,
            leading,
            last_seen: None,
        }
    }

    /// Runs `work` during each term, and drops it when the term ends. `work` must return after `shutdown`.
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
                () = self.keep_renewing(elected_at) => tracing::error!("no longer leading: the Lease could not be renewed"),
            }
            self.leading.set(0);
        }
        // Without this a standby would wait for the whole Lease to run out.
        timeout(RETRY_PERIOD, self.resign()).await.ok();
    }

    async fn campaign(&mut self) -> Instant {
        loop {
            let started = Instant::now();
            match timeout(RENEW_DEADLINE, self.take()).await {
                Ok(Ok(true)) => return started,
                Ok(Err(error)) if !error.is_conflict() => {
                    tracing::warn!(%error, "cannot take the Lease")
                }
                _ => {}
            }
            sleep(RETRY_PERIOD).await;
        }
    }

    async fn keep_renewing(&mut self, mut renewed_at: Instant) {
        loop {
            let renewal = async {
                sleep(RETRY_PERIOD).await;
                (Instant::now(), self.take().await)
            };
            match timeout_at(renewed_at + RENEW_DEADLINE, renewal).await {
                Ok((started, Ok(true))) => renewed_at = started,
                Ok((_, Err(error))) => tracing::warn!(%error, "cannot renew the Lease"),
                Ok((_, Ok(false))) | Err(_) => return,
            }
        }
    }

    /// Takes or renews the Lease; false if another replica holds it.
    async fn take(&mut self) -> Result<bool, ApiError> {
        let Some(mut lease) = within_deadline(self.leases.get_opt(&self.lease_name)).await? else {
            let metadata = ObjectMeta {
                name: Some(self.lease_name.clone()),
                ..Default::default()
            };
            let lease = Lease {
                metadata,
                spec: claim(
                    LeaseSpec::default(),
                    &self.own_name,
                    Duration::ZERO,
                    Timestamp::now(),
                ),
            };
            return within_deadline(self.leases.create(&PostParams::default(), &lease))
                .await
                .map(|_| true);
        };
        let version = lease.metadata.resource_version.clone();
        self.last_seen.take_if(|(seen, _)| *seen != version);
        let unchanged_for = self
            .last_seen
            .get_or_insert((version, Instant::now()))
            .1
            .elapsed();
        lease.spec = claim(
            lease.spec.unwrap_or_default(),
            &self.own_name,
            unchanged_for,
            Timestamp::now(),
        );
        if lease.spec.is_none() {
            return Ok(false);
        }
        within_deadline(
            self.leases
                .replace(&self.lease_name, &PostParams::default(), &lease),
        )
        .await
        .map(|_| true)
    }

    async fn resign(&self) -> kube::Result<()> {
        let mut lease = self.leases.get(&self.lease_name).await?;
        if lease
            .spec
            .as_mut()
            .and_then(|spec| {
                spec.holder_identity
                    .take_if(|holder| *holder == self.own_name)
            })
            .is_some()
        {
            self.leases
                .replace(&self.lease_name, &PostParams::default(), &lease)
                .await?;
        }
        Ok(())
    }
}

/// The Lease as it would be in our hands; none while its holder is alive.
fn claim(
    mut spec: LeaseSpec,
    own_name: &str,
    unchanged_for: Duration,
    now: Timestamp,
) -> Option<LeaseSpec> {
    let holder = spec.holder_identity.as_deref().unwrap_or_default();
    if holder != own_name {
        if !holder.is_empty() && unchanged_for < Duration::from_secs(LEASE_SECONDS.into()) {
            return None;
        }
        spec.holder_identity = Some(own_name.to_owned());
        spec.acquire_time = Some(MicroTime(now));
        spec.lease_transitions = Some(
            spec.lease_transitions
                .map_or(0, |count| count.saturating_add(1)),
        );
    }
    Some(LeaseSpec {
        renew_time: Some(MicroTime(now)),
        lease_duration_seconds: Some(LEASE_SECONDS.into()),
        ..spec
    })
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
