//! How many sessions one user may have on this replica, and how fast they may ask for more.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::HttpError;
use crate::settings::TerminalSettings;

const MINUTE: Duration = Duration::from_secs(60);

pub(crate) struct Quotas {
    limits: TerminalSettings,
    usage_by_user: Mutex<HashMap<String, Usage>>,
}

/// Counts as one of a user's open sessions until it is dropped.
pub(crate) struct Permit {
    _counted: Arc<()>,
}

struct Usage {
    /// Each permit holds a clone, so the reference count tells how many are out.
    permits: Arc<()>,
    minute_began: Instant,
    opened_this_minute: u32,
}

impl Usage {
    fn new(now: Instant) -> Self {
        Self {
            permits: Arc::default(),
            minute_began: now,
            opened_this_minute: 0,
        }
    }

    fn open_sessions(&self) -> usize {
        Arc::strong_count(&self.permits) - 1
    }

    fn is_minute_over(&self, now: Instant) -> bool {
        now.duration_since(self.minute_began) >= MINUTE
    }
}

impl Quotas {
    pub fn new(limits: TerminalSettings) -> Self {
        Self {
            limits,
            usage_by_user: Mutex::default(),
        }
    }

    /// Gives `user` a permit for one more session, or refuses with 429.
    pub fn admit(&self, user: &str, now: Instant) -> Result<Permit, HttpError> {
        let mut usage_by_user = self.usage_by_user.lock();
        // Forgetting those who count for nothing keeps the map from growing.
        usage_by_user.retain(|_, usage| usage.open_sessions() > 0 || !usage.is_minute_over(now));
        let usage = usage_by_user
            .entry(user.to_owned())
            .or_insert_with(|| Usage::new(now));
        if usage.is_minute_over(now) {
            usage.minute_began = now;
            usage.opened_this_minute = 0;
        }
        self.check_limits(usage)?;
        usage.opened_this_minute += 1;
        Ok(Permit {
            _counted: usage.permits.clone(),
        })
    }

    fn check_limits(&self, usage: &Usage) -> Result<(), HttpError> {
        let limits = &self.limits;
        if usage.open_sessions() >= limits.max_per_user {
            let message = format!(
                "you have {} sessions open, which is the limit; close one. One whose tab has gone ends after {:?}",
                limits.max_per_user, limits.grace
            );
            return Err(HttpError::new(429, message));
        }
        if usage.opened_this_minute >= limits.max_per_minute {
            let message = format!(
                "you have opened {} sessions within a minute, which is the limit; wait a moment",
                limits.max_per_minute
            );
            return Err(HttpError::new(429, message));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(result: Result<Permit, HttpError>) -> String {
        result.err().unwrap().error
    }

    #[test]
    fn permits_come_back_when_dropped_and_the_rate_after_a_minute() {
        let quotas = Quotas::new(TerminalSettings {
            grace: MINUTE,
            idle_timeout: MINUTE,
            ping_interval: MINUTE,
            max_per_user: 1,
            max_per_minute: 2,
        });
        let now = Instant::now();
        let permit = quotas.admit("alice", now).unwrap();
        assert!(refusal(quotas.admit("alice", now)).contains("sessions open"));
        assert!(quotas.admit("bob", now).is_ok());
        drop(permit);
        assert!(quotas.admit("alice", now).is_ok());
        assert!(refusal(quotas.admit("alice", now)).contains("within a minute"));
        assert!(quotas.admit("alice", now + MINUTE).is_ok());
    }
}
