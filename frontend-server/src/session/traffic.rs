//! Counting a session's bytes, for its status and its last audit line.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

/// The bytes that have gone into a session's command, and come out of it. Clones share the counts.
#[derive(Clone, Default)]
pub(crate) struct Traffic {
    bytes_in: Arc<AtomicI64>,
    bytes_out: Arc<AtomicI64>,
}

impl Traffic {
    pub fn count_in(&self, bytes: usize) {
        self.bytes_in.fetch_add(bytes as i64, Ordering::Relaxed);
    }

    pub fn count_out(&self, bytes: usize) {
        self.bytes_out.fetch_add(bytes as i64, Ordering::Relaxed);
    }

    pub(super) fn bytes_in(&self) -> i64 {
        self.bytes_in.load(Ordering::Relaxed)
    }

    pub(super) fn bytes_out(&self) -> i64 {
        self.bytes_out.load(Ordering::Relaxed)
    }
}
