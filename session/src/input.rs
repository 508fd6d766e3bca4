//! What waits to be written to the command: in order, one message at a time, and bounded.

use std::collections::VecDeque;
use std::time::Instant;

use crate::message::{Size, ToCommand};

/// Input that the command has not taken yet. Beyond it the client is not read.
pub(crate) const MAX_QUEUED_BYTES: usize = 4 << 20;
/// What each queued message counts for besides its bytes.
const MESSAGE_OVERHEAD_BYTES: usize = 64;

pub(crate) struct InputQueue {
    waiting: VecDeque<ToCommand>,
    writer: Writer,
    /// The cost of what waits, and of what is being written.
    queued_bytes: usize,
}

/// What the driver is doing with the command's input.
enum Writer {
    Idle { since: Instant },
    Writing { cost: usize },
}

impl InputQueue {
    pub fn new(now: Instant) -> Self {
        Self {
            waiting: VecDeque::new(),
            writer: Writer::Idle { since: now },
            queued_bytes: 0,
        }
    }

    pub fn has_room(&self) -> bool {
        self.queued_bytes < MAX_QUEUED_BYTES
    }

    pub fn push(&mut self, message: ToCommand) {
        self.queued_bytes += cost(&message);
        self.waiting.push_back(message);
    }

    /// Queues the size of a client that has just attached. Clients attach even while the queue is
    /// full, so then the size replaces one at the back, to keep the bound.
    pub fn push_first_size(&mut self, size: Size) {
        if !self.has_room()
            && let Some(ToCommand::Resize(last)) = self.waiting.back_mut()
        {
            *last = size;
        } else {
            self.push(ToCommand::Resize(size));
        }
    }

    /// Gives out the next message, unless one is still being written.
    pub fn start_write(&mut self) -> Option<ToCommand> {
        if let Writer::Writing { .. } = self.writer {
            return None;
        }
        let message = self.waiting.pop_front()?;
        self.writer = Writer::Writing {
            cost: cost(&message),
        };
        Some(message)
    }

    pub fn finish_write(&mut self, now: Instant) {
        if let Writer::Writing { cost } = self.writer {
            self.queued_bytes -= cost;
            self.writer = Writer::Idle { since: now };
        }
    }

    /// Since when there has been nothing to write. None while there is something.
    pub fn idle_since(&self) -> Option<Instant> {
        match self.writer {
            Writer::Idle { since } if self.waiting.is_empty() => Some(since),
            _ => None,
        }
    }
}

fn cost(message: &ToCommand) -> usize {
    match message {
        ToCommand::Input(bytes) => MESSAGE_OVERHEAD_BYTES + bytes.len(),
        ToCommand::EndOfInput | ToCommand::Resize(_) | ToCommand::KeepAlive => {
            MESSAGE_OVERHEAD_BYTES
        }
    }
}
