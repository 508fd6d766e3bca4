//! Running a command in a container.
//!
//! `open` asks the API server to upgrade a connection. A transport, `websocket` or `spdy`, then
//! turns that connection into the `frames` of numbered channels. An [`Exec`] reads and writes
//! those, and ends with an [`Outcome`].

mod frames;
mod halves;
mod open;
mod outcome;
mod spdy;
mod websocket;

pub use self::halves::{Exec, ExecEvent, ExecInput, ExecOutput};
pub use self::outcome::Outcome;
