//! Acting on a cluster in someone's name.
//!
//! A [`Connection`] holds stepshell's own credentials, and is taken apart at start-up. Request handlers and
//! reconcilers get a [`UserClient`], whose every call is impersonated.

mod audit;
mod connection;
mod error;
mod exec;
mod identity;
mod logs;
mod marker;
mod review;
mod terminal;
pub mod transfer;
mod user_client;

pub use audit::{Action, AuditEntry, Auditor};
pub use connection::{ConnectError, Connection, OwnCredentials};
pub use error::{ApiError, within_deadline};
pub use exec::{ContainerAddress, Exec, ExecEvent, ExecInput, ExecOutput, Outcome};
pub use identity::{Identity, IdentityError};
pub use marker::{Marker, random_token};
pub use review::Right;
pub use terminal::{Launch, Size, Terminal, TerminalOutput, Watchdog};
pub use user_client::{Impersonator, UserClient};
