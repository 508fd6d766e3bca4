//! Who is at a terminal: one attachment, or nobody for the length of the grace.

use std::time::Instant;

use crate::attachment::{Attachment, AttachmentId};

pub(super) enum Seat {
    Taken(Attachment),
    Vacant(Vacancy),
}

/// What the last attachment left behind.
pub(super) struct Vacancy {
    pub since: Instant,
    /// How far it had been sent.
    pub sent: u64,
    /// Where a client that gives no offset goes on.
    pub resume_at: u64,
}

impl Seat {
    /// The offset up to which the log has been sent to the current client, or else the last one.
    pub fn sent(&self) -> u64 {
        match self {
            Self::Taken(attachment) => attachment.sent,
            Self::Vacant(vacancy) => vacancy.sent,
        }
    }

    /// Where a client that gives no offset goes on.
    pub fn resume_at(&self) -> u64 {
        match self {
            Self::Taken(attachment) => attachment.sent,
            Self::Vacant(vacancy) => vacancy.resume_at,
        }
    }

    /// The attachment with this id, unless it has gone.
    pub fn get(&self, id: AttachmentId) -> Option<&Attachment> {
        match self {
            Self::Taken(attachment) if attachment.id == id => Some(attachment),
            _ => None,
        }
    }

    pub fn get_mut(&mut self, id: AttachmentId) -> Option<&mut Attachment> {
        match self {
            Self::Taken(attachment) if attachment.id == id => Some(attachment),
            _ => None,
        }
    }

    pub fn vacate(&mut self, resume_at: u64, now: Instant) {
        *self = Self::Vacant(Vacancy {
            since: now,
            sent: self.sent(),
            resume_at,
        });
    }
}
