//! Answering `stepshell doctor`, which asks what the operator may do in its user's name.

use kube::ResourceExt;
use stepshell_access::Right;
use stepshell_access::rights_check::{self, Report};
use stepshell_crds::{Reason, StepRelease};

use crate::error::ReconcileError;
use crate::scope::Scope;

/// Ends a release that only asks for the check, with the report as its message. Others go on.
pub(crate) async fn end_if_asked(
    release: &StepRelease,
    scope: &Scope,
) -> Result<(), ReconcileError> {
    if !release.annotations().contains_key(rights_check::ANNOTATION) {
        return Ok(());
    }
    let rights = rights_check::rights();
    let lacking = scope.user.lacking(&scope.namespace, &rights).await?;
    let requester = release.spec.requester.as_ref();
    let recorded_groups = requester.map_or(0, |requester| requester.groups.len());
    let report = Report {
        lacking: lacking.iter().map(Right::to_string).collect(),
        left_out_groups: scope.user.identity().groups().len() < recorded_groups,
    };
    Err(ReconcileError::Terminal(
        Reason::NotPaused,
        report.to_string(),
    ))
}
