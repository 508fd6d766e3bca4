//! The webhook's self-signed certificates, and when each is made, served and dropped.
//!
//! A new one is trusted beside the old one for a while before it is served, so that renewal drops no call.

use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use serde::{Deserialize, Serialize};

const LIFETIME: SignedDuration = SignedDuration::from_hours(90 * 24);
const RENEW_AFTER: SignedDuration = SignedDuration::from_hours(60 * 24);
/// Time for every API server to learn of a new certificate, and for clocks to disagree.
const OVERLAP: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Certificate {
    pub pem: String,
    key_pem: String,
    issued_at: Timestamp,
}

impl Certificate {
    fn issue(host: &str, now: Timestamp) -> Result<Self, rcgen::Error> {
        let key = rcgen::KeyPair::generate()?;
        let mut params = rcgen::CertificateParams::new([host.to_owned()])?;
        params.not_before = SystemTime::from(now - OVERLAP).into();
        params.not_after = SystemTime::from(now + LIFETIME).into();
        Ok(Self {
            pem: params.self_signed(&key)?.pem(),
            key_pem: key.serialize_pem(),
            issued_at: now,
        })
    }

    /// The certificate and its key in the form that TLS needs, or none if either is damaged.
    pub fn for_serving(&self) -> Option<CertifiedKey> {
        let certificate = CertificateDer::from_pem_slice(self.pem.as_bytes()).ok()?;
        let key = PrivateKeyDer::from_pem_slice(self.key_pem.as_bytes()).ok()?;
        let provider = CryptoProvider::get_default()?;
        CertifiedKey::from_der(vec![certificate], key, provider).ok()
    }

    fn age(&self, now: Timestamp) -> SignedDuration {
        now.duration_since(self.issued_at)
    }
}

/// Returns the certificates to store and trust, oldest first: those that are still good, and a new
/// one if that is due.
pub(super) fn renewed(
    mut stored: Vec<Certificate>,
    host: &str,
    now: Timestamp,
) -> Result<Vec<Certificate>, rcgen::Error> {
    stored.retain(|certificate| {
        certificate.age(now) < LIFETIME && certificate.for_serving().is_some()
    });
    let is_renewal_due = match stored.last() {
        Some(newest) => newest.age(now) >= RENEW_AFTER,
        None => true,
    };
    if is_renewal_due {
        stored.push(Certificate::issue(host, now)?);
    }
    Ok(stored)
}

/// Chooses the newest certificate that has been trusted for long enough, or else the oldest.
pub(super) fn to_serve(stored: &[Certificate], now: Timestamp) -> Option<&Certificate> {
    let settled = stored
        .iter()
        .rfind(|certificate| certificate.age(now) >= OVERLAP);
    settled.or(stored.first())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn over_a_year_the_served_certificate_is_always_valid_and_was_trusted_beforehand() {
        #[expect(deprecated, reason = "it is the provider that the binary installs")]
        rustls::crypto::ring::default_provider()
            .install_default()
            .ok();
        let start = Timestamp::from_second(1_800_000_000).unwrap();
        let mut stored = renewed(Vec::new(), "hook.svc", start).unwrap();
        let mut served = std::collections::BTreeSet::new();
        for now in (1..730).map(|half_days| start + SignedDuration::from_hours(12 * half_days)) {
            let trusted_before = stored.clone();
            stored = renewed(stored, "hook.svc", now).unwrap();
            let current = to_serve(&stored, now).unwrap();
            assert!(
                trusted_before.contains(current)
                    && now < current.issued_at + LIFETIME
                    && stored.len() <= 2
            );
            served.insert(current.issued_at);
        }
        assert_eq!(served.len(), 7);

        stored
            .iter_mut()
            .for_each(|certificate| certificate.key_pem.clear());
        assert!(
            renewed(stored, "hook.svc", start).unwrap()[0]
                .for_serving()
                .is_some()
        );
    }
}
