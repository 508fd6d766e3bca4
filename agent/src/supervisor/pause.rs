//! The clocks of a [`Pause`], and of the [`Rerunning`] that may interrupt one.

use std::time::{Duration, Instant};

use stepshell_agent_protocol::paths::Marker;

use super::event::RerunId;

/// A pause is reported once more after this long. The kubelet may rotate a large log just after a
/// pause begins, and only the newest file can be read.
const REPEAT_REPORT_AFTER: Duration = Duration::from_secs(15);
/// What the command has left running can bury a report at any time, so reminders follow this often.
const REMINDER_INTERVAL: Duration = Duration::from_secs(60);
/// Time for an interrupted rerun to tidy up, before it is killed.
const INTERRUPT_GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub struct Pause {
    pub marker: Marker,
    next_repeat: Option<Repeat>,
    repeat_at: Instant,
}

/// How a pause is told of again.
#[derive(Clone, Copy)]
pub enum Repeat {
    Report,
    Reminder,
}

#[derive(Clone, Copy)]
pub struct Rerunning {
    pub id: RerunId,
    pub interrupted_at: Option<Instant>,
    /// The pause to go back to.
    pub pause: Pause,
}

impl Pause {
    pub fn begin(marker: Marker, now: Instant) -> Self {
        Self {
            marker,
            next_repeat: Some(Repeat::Report),
            repeat_at: now + REPEAT_REPORT_AFTER,
        }
    }

    /// Gives the repeat whose time has come, and plans the next.
    pub fn take_due_repeat(&mut self, now: Instant) -> Option<Repeat> {
        if now < self.repeat_at {
            return None;
        }
        let due = self.next_repeat;
        self.repeat_at = now + REMINDER_INTERVAL;
        self.next_repeat = match self.marker {
            Marker::Before => None,
            Marker::After => Some(Repeat::Reminder),
        };
        due
    }
}

impl Rerunning {
    /// Whether it was interrupted, and has had its time to end.
    pub fn has_had_its_grace(self, now: Instant) -> bool {
        self.interrupted_at
            .is_some_and(|interrupted_at| now - interrupted_at > INTERRUPT_GRACE)
    }
}
