//! Why a reconcile stopped short, and how that shows in status.

use jiff::Timestamp;
use stepshell_access::ApiError;
use stepshell_crds::{ConditionType, Reason, RequestStatus};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fault {
    /// Trying again will not help: the object fails.
    Terminal(Reason, String),
    /// Something in the cluster is on its way.
    Waiting(String),
    /// A call failed, and may work next time.
    Transient(String),
}

impl From<ApiError> for Fault {
    fn from(error: ApiError) -> Self {
        match error.code {
            403 => Self::Terminal(Reason::Forbidden, error.message),
            404 => Self::Terminal(Reason::NotFound, error.message),
            400 | 413 | 422 => Self::Terminal(Reason::Invalid, error.message),
            _ => Self::Transient(error.message),
        }
    }
}

impl Fault {
    pub fn record(&self, status: &mut impl RequestStatus, now: Timestamp) {
        let (reason, message) = match self {
            Self::Terminal(reason, message) => {
                status.fail();
                let progress = status.progress_mut();
                progress.set(ConditionType::Ready, false, *reason, message, now);
                progress.set(ConditionType::Stalled, true, *reason, message, now);
                return progress.finish(*reason, message, now);
            }
            Self::Waiting(message) => (Reason::Waiting, message),
            Self::Transient(message) => (Reason::Unavailable, message),
        };
        let progress = status.progress_mut();
        if !progress.holds(ConditionType::Ready) {
            progress.set(ConditionType::Ready, false, reason, message, now);
        }
        progress.say(message);
    }
}
