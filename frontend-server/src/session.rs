//! The ShellSessions that this replica serves, for a terminal or for a copy of files.
//!
//! [`Sessions`] opens a [`Session`]: it takes a permit from the user's [`Quotas`], waits for the operator to make the
//! ShellSession Ready, and claims it, so that no other replica serves it too. The session then starts one command, and
//! lasts until it is given an [`Ending`] or dropped. Its [`Recorder`] writes the audit lines at both ends.

mod claim;
mod claimed;
mod ending;
mod explainer;
mod opening;
mod quotas;
mod recorder;
mod traffic;

pub(crate) use self::claim::Claims;
pub(crate) use self::claimed::{Session, SessionContext};
pub(crate) use self::ending::Ending;
pub(crate) use self::explainer::Explainer;
pub(crate) use self::opening::{Sessions, find_own};
pub(crate) use self::quotas::Quotas;
pub(crate) use self::recorder::Recorder;
pub(crate) use self::traffic::Traffic;
