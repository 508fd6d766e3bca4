//! stepshell's resource types, their rules and their admission policy. No I/O.
//!
//! Each kind is a one-time request made in someone's name. Doc comments on fields become the
//! schema's descriptions, so they are written for the people who run `kubectl explain`.
//!
//! Other programs may build on this crate, and its public items stay. Its structs gain fields from
//! one release to the next, as the resources do, so build them with `..Default::default()`.
#![expect(
    clippy::duplicated_attributes,
    reason = "printer columns repeat their keys"
)]

mod condition;
mod debug_run;
pub mod guard;
mod reason;
mod request;
mod shell_session;
mod step_release;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

pub use condition::{Condition, ConditionStatus, Progress, whole_seconds};
pub use debug_run::*;
pub use reason::{ConditionType, DifferenceReason, ListedReason, Reason, WarningReason};
pub use request::{
    MAX_GROUPS, ObjectReference, Request, RequestStatus, Requester, RunAs, Stage, name_after,
    short_hash,
};
pub use shell_session::*;
pub use step_release::*;

/// The API group of our kinds.
pub const GROUP: &str = "stepshell.io";

pub fn definitions() -> [CustomResourceDefinition; 3] {
    [DebugRun::crd(), ShellSession::crd(), StepRelease::crd()]
}

/// What the page and the command line create stays this long after it finishes. The lasting record is the audit log.
pub const RECORD_TTL_SECONDS: i32 = 3600;
