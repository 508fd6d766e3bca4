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
    users: Mutex<HashMap<String, Usage>>,
}

struct Usage {
    /// Each open session holds a copy.
    seats: Permit,
    minute_began: Instant,
    asked: u32,
}

#[derive(Clone, Default)]
pub(crate) struct Permit(Arc<()>);

impl Usage {
    fn open(&self) -> usize {
        Arc::strong_count(&self.seats.0) - 1
    }
}

impl Quotas {
    pub fn new(limits: TerminalSettings) -> Self {
        Self {
            limits,
            users: Mutex::default(),
        }
    }

    pub fn admit(&self, user: &str, now: Instant) -> Result<Permit, HttpError> {
        let TerminalSettings {
            max_per_user,
            max_per_minute,
            grace,
            ..
        } = self.limits;
        let is_this_minute = |usage: &Usage| now.duration_since(usage.minute_began) < MINUTE;
        let mut users = self.users.lock();
        users.retain(|_, usage| usage.open() > 0 || is_this_minute(usage));
        let usage = users.entry(user.to_owned()).or_insert_with(|| Usage {
            seats: Permit::default(),
            minute_began: now,
            asked: 0,
        });
        if !is_this_minute(usage) {
            (usage.minute_began, usage.asked) = (now, 0);
        }
        if usage.open() >= max_per_user {
            return Err(HttpError::new(
                429,
                format!(
                    "you have {max_per_user} sessions open, which is the limit; close one. One whose tab has gone ends after {grace:?}"
                ),
            ));
        }
        if usage.asked >= max_per_minute {
            return Err(HttpError::new(
                429,
                format!(
                    "you have opened {max_per_minute} sessions within a minute, which is the limit; wait a moment"
                ),
            ));
        }
        usage.asked += 1;
        Ok(usage.seats.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seats_come_back_when_dropped_and_the_rate_after_a_minute() {
        let quotas = Quotas::new(TerminalSettings {
            grace: MINUTE,
            idle_timeout: MINUTE,
            ping_interval: MINUTE,
            max_per_user: 1,
            max_per_minute: 2,
        });
        let (now, refusal) = (Instant::now(), |result: Result<Permit, HttpError>| {
            result.err().map(|error| error.error).unwrap_or_default()
        });
        let seat = quotas.admit("alice", now).unwrap();
        assert!(
            refusal(quotas.admit("alice", now)).contains("sessions open")
                && quotas.admit("bob", now).is_ok()
        );
        drop(seat);
        assert!(quotas.admit("alice", now).is_ok());
        assert!(
            refusal(quotas.admit("alice", now)).contains("within a minute")
                && quotas.admit("alice", now + MINUTE).is_ok()
        );
    }
}
