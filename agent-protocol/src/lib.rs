//! All that the agent and the rest of stepshell agree on, with no I/O.
//!
//! The rewriter starts the agent with [`arguments`] and [`variables`]. The agent lives at
//! [`paths`] in the pod, reports with a [`StatusLine`] in the container's log, and answers
//! `stepshell again` in [`Frame`]s.
//!
//! A paused pod outlives an upgrade, so all that is used from outside the pod has to keep working
//! with every released agent.

pub mod arguments;
mod escape;
mod frame;
pub mod paths;
mod status_line;
pub mod variables;

pub use escape::escape_for_terminal;
pub use frame::{Frame, FrameHeader};
pub use status_line::{Cause, Phase, StatusLine};
