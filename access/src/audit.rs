//! Who did what.
//!
//! The [`Auditor`] writes an [`Action`] and its [`AuditEntry`] as a JSON line on stdout, and can add
//! a Kubernetes Event on the object that was touched.

mod auditor;
mod entry;
mod event;

pub use self::auditor::Auditor;
pub use self::entry::{Action, AuditEntry};
