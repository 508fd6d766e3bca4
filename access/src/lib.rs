//! Acting on a cluster in someone's name.
//!
//! A [`Connection`] holds stepshell's own credentials, and is taken apart at start-up. Request handlers and
//! reconcilers get a [`UserClient`], whose every call is impersonated. The command line gets one from [`OwnCredentials`].

mod audit;
mod connection;
mod error;
mod exec;
mod identity;
mod logs;
mod marker;
pub mod needs;
mod own_credentials;
mod review;
mod terminal;
pub mod transfer;
mod user_client;

pub use audit::{Action, AuditEntry, Auditor};
pub use connection::{ConnectError, Connection};
pub use error::{ApiError, within_deadline};
pub use exec::{ContainerAddress, Exec, ExecEvent, ExecInput, ExecOutput, Outcome};
pub use identity::{Identity, IdentityError};
pub use marker::{Marker, fresh_name, random_token};
pub use own_credentials::OwnCredentials;
pub use review::Right;
pub use terminal::{Launch, Size, Terminal, TerminalOutput, Watchdog};
pub use user_client::{Impersonator, UserClient};
