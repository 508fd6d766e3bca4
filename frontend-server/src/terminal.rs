//! `/ws/exec`: opens a terminal, or brings a client back to one, on whichever replica holds it.
//!
//! A terminal's rules are in [`stepshell_session::Terminal`]; this module does its I/O. The
//! `handler` reads the `query`, and accepts the client's `socket` or `relay`s it to another
//! replica. [`Terminals`] holds this replica's terminals. Each has a `driver`, which moves bytes
//! between its client and its `command`. The socket's messages are in `protocol`.

mod command;
mod driver;
mod endings;
mod handler;
mod protocol;
mod query;
mod registry;
mod relay;
mod socket;

pub(crate) use self::handler::open;
pub(crate) use self::protocol::{ClientMessage, ServerMessage};
pub(crate) use self::registry::Terminals;
