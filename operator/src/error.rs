//! Why a reconcile stopped short, and how that shows in status.

use jiff::Timestamp;
use stepshell_access::ApiError;
use stepshell_crds::{ConditionType, Progress, Reason, RequestStatus};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ReconcileError {
    /// Trying again will not help: the object fails.
    Terminal(Reason, String),
    /// Something in the cluster is on its way.
    Waiting(String),
    /// A call failed, and may work next time.
    Transient(String),
}

impl From<ApiError> for ReconcileError {
    fn from(error: ApiError) -> Self {
        match error.code {
            403 => Self::Terminal(Reason::Forbidden, error.message),
            404 => Self::Terminal(Reason::NotFound, error.message),
            400 | 413 | 422 => Self::Terminal(Reason::Invalid, error.message),
            _ => Self::Transient(error.message),
        }
    }
}

impl ReconcileError {
    /// The error of an object that asks for something which cannot be done.
    pub fn invalid(problem: impl ToString) -> Self {
        Self::Terminal(Reason::Invalid, problem.to_string())
    }

    /// Notes this error in a status. A terminal one moves it to its final phase.
    pub fn record(&self, status: &mut impl RequestStatus, now: Timestamp) {
        match self {
            Self::Terminal(reason, message) => {
                status.fail();
                let progress = status.progress_mut();
                progress.set(ConditionType::Ready, false, *reason, message, now);
                progress.set(ConditionType::Stalled, true, *reason, message, now);
                progress.finish(*reason, message, now);
            }
            Self::Waiting(message) => {
                record_delay(status.progress_mut(), Reason::Waiting, message, now);
            }
            Self::Transient(message) => {
                record_delay(status.progress_mut(), Reason::Unavailable, message, now);
            }
        }
    }
}

/// Notes a delay that will pass. An object that is Ready stays so.
fn record_delay(progress: &mut Progress, reason: Reason, message: &str, now: Timestamp) {
    if !progress.holds(ConditionType::Ready) {
        progress.set(ConditionType::Ready, false, reason, message, now);
    }
    progress.say(message);
}
