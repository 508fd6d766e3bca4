//! What both transports carry: bytes on numbered channels.

use bytes::Bytes;

/// One of an exec's streams, numbered as the WebSocket protocol has them.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Channel {
    Stdin = 0,
    Stdout = 1,
    Stderr = 2,
    /// Carries one message, which says how the command ended.
    Status = 3,
    Resize = 4,
}

impl Channel {
    pub const ALL: [Self; 5] = [
        Self::Stdin,
        Self::Stdout,
        Self::Stderr,
        Self::Status,
        Self::Resize,
    ];

    pub fn number(self) -> u8 {
        self as u8
    }
}

pub(super) enum Incoming {
    Data(Channel, Bytes),
    /// Any other frame, which only shows that the other side is alive.
    SignOfLife,
}

pub(super) enum Outgoing {
    Data(Channel, Bytes),
    EndOfInput,
    Ping,
}
