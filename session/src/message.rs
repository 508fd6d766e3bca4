//! What passes between a terminal, its clients and its command. A driver gives these a wire format.

use bytes::Bytes;

/// A screen's size, in characters.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

/// What a client has said.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum FromClient {
    Input(Bytes),
    EndOfInput,
    Resize(Size),
    /// It has shown the output up to this offset.
    Ack(u64),
    /// It has read as far as the [`ToClient::Ping`] with this offset.
    Pong(u64),
    /// Anything else, which only shows that it is still there.
    SignOfLife,
    /// It is done with the terminal, and will not come back.
    Leave,
}

/// What to send to a client.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum ToClient {
    Output(Bytes),
    /// Asks for a [`FromClient::Pong`] with this offset, which is that of the next byte of output.
    Ping(u64),
    /// Goes with each timed ping to a client that sends acks, since a page cannot see pings.
    Alive,
}

/// What to pass to the command.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum ToCommand {
    Input(Bytes),
    EndOfInput,
    Resize(Size),
    /// Nothing has been written for a ping interval, and a proxy may cut an idle connection.
    KeepAlive,
}
