//! A limit on how many of something each tenant, such as a user, has at once.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

pub struct Allowance {
    limit: usize,
    /// A tenant's shares all hold one lock, so its reference count tells how many are out.
    by_tenant: Mutex<HashMap<String, Weak<Mutex<()>>>>,
}

/// Counts against a tenant's allowance until it is dropped.
pub struct Share(Arc<Mutex<()>>);

impl Allowance {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            by_tenant: Mutex::default(),
        }
    }

    /// Gives a tenant one more share. None if it has all that it may.
    pub async fn take(&self, tenant: &str) -> Option<Share> {
        let mut by_tenant = self.by_tenant.lock().await;
        // Forgetting those who have none keeps the map from growing.
        by_tenant.retain(|_, shares| shares.strong_count() > 0);
        let shares = by_tenant.entry(tenant.to_owned()).or_default();
        if shares.strong_count() >= self.limit {
            return None;
        }
        let lock = shares.upgrade().unwrap_or_default();
        *shares = Arc::downgrade(&lock);
        Some(Share(lock))
    }
}

impl Share {
    /// Waits until no other share of the tenant has its turn. The turn counts as the share did.
    pub(crate) async fn into_turn(self) -> OwnedMutexGuard<()> {
        self.0.lock_owned().await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn each_tenant_has_its_own_shares_and_gets_them_back() {
        let allowance = Allowance::new(2);
        let first = allowance.take("alice").await.unwrap();
        let _second = allowance.take("alice").await.unwrap().into_turn().await;
        assert!(allowance.take("alice").await.is_none());
        assert!(allowance.take("bob").await.is_some());
        drop(first);
        assert!(allowance.take("alice").await.is_some());
    }
}
