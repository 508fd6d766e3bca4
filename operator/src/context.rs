//! What every reconciler shares for the life of the process.

use stepshell_access::{Auditor, Impersonator};

use crate::guard::GuardWatch;
use crate::metrics::Metrics;
use crate::settings::Settings;

pub(crate) struct Context {
    pub settings: Settings,
    /// The operator's own ServiceAccount, which has no rights over pods or workflows.
    pub own_account: kube::Client,
    pub impersonator: Impersonator,
    pub guard: GuardWatch,
    pub auditor: Auditor,
    pub metrics: Metrics,
}
