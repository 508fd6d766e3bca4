//! What every reconciler shares for the life of the process.

use stepshell_access::{Auditor, Impersonator, Workers};

use crate::guard::GuardWatch;
use crate::metrics::Metrics;
use crate::settings::Settings;

/// A run that waits for its rewrite holds one of the controller's slots, so a namespace gets only
/// some of them. Its other runs try again later.
pub(crate) const REWRITES_PER_NAMESPACE: usize = 8;

pub(crate) struct Context {
    pub settings: Settings,
    /// The operator's own ServiceAccount, which has no rights over pods or workflows.
    pub own_account: kube::Client,
    pub impersonator: Impersonator,
    pub guard: GuardWatch,
    pub auditor: Auditor,
    pub metrics: Metrics,
    /// Where workflows are rewritten. A tenant is a namespace.
    pub rewriters: Workers,
}
