//! Creating the debug workflow, at most once.

use jiff::Timestamp;
use kube::{Api, Resource, ResourceExt};
use serde_json::json;
use stepshell_access::{Action, within_deadline};
use stepshell_argo::rewrite::{self, PrepareError, Settings};
use stepshell_argo::{ArgoKind, ArgoObject, WorkflowSummary, debug_workflow_name};
use stepshell_crds::{ConditionType, DebugRun, DebugRunStatus, ObjectReference, Reason};

use crate::Context;
use crate::fault::Fault;
use crate::turn::Turn;

pub(super) async fn once(
    context: &Context,
    run: &DebugRun,
    status: &mut DebugRunStatus,
    turn: &Turn,
    expires_at: Timestamp,
) -> Result<(), Fault> {
    let source = rewrite::source_of(&run.spec)
        .map_err(|refusal| Fault::Terminal(Reason::Invalid, refusal.to_string()))?;
    let settings = Settings {
        name: debug_workflow_name(&source.name, &turn.uid),
        requested_by: run
            .spec
            .requester
            .as_ref()
            .map(|requester| requester.user.clone()),
        agent_image: context.settings.agent_image.clone(),
        now: turn.now,
        deadline_seconds: expires_at.as_second() - turn.now.as_second(),
        ttl_seconds: context.settings.debug_ttl_seconds,
    };
    let workflows = ArgoKind::Workflow.collection(&turn.namespace);
    let fetch = |object: ArgoObject| async move {
        turn.user
            .get(&object.kind.collection(&turn.namespace), &object.name)
            .await
    };
    let runs = Api::<DebugRun>::namespaced(context.own_account.clone(), &turn.namespace);
    let run_name = run.name_any();
    let (prepared, existing, latest) = tokio::join!(
        rewrite::prepare(&run.spec, &settings, fetch),
        turn.user.get::<WorkflowSummary>(&workflows, &settings.name),
        within_deadline(runs.get(&run_name)),
    );
    // Our cached copy may predate the status that names a workflow, which may since have been deleted.
    if latest?.resource_version() != run.resource_version() {
        return Err(Fault::Waiting(
            "reading the latest version of this object".to_owned(),
        ));
    }
    if let Ok(prepared) = &prepared {
        status.warnings.clone_from(&prepared.warnings);
        status.differences.clone_from(&prepared.differences);
    }
    let workflow: WorkflowSummary = match (existing, prepared) {
        (Ok(existing), _) => existing,
        (Err(_), Err(PrepareError::Fetch(error))) => return Err(error.into()),
        (Err(_), Err(PrepareError::Refused(why))) => {
            return Err(Fault::Terminal(Reason::Invalid, why));
        }
        (Err(_), Ok(mut prepared)) => {
            // No blockOwnerDeletion: setting it can take a right on our finalizers that users do not have.
            prepared.workflow["metadata"]["ownerReferences"] = json!([run.owner_ref(&())]);
            turn.user.create(&workflows, &prepared.workflow).await?
        }
    };
    if !workflow
        .owner_references()
        .iter()
        .any(|owner| owner.uid == turn.uid)
    {
        return Err(Fault::Terminal(
            Reason::Invalid,
            format!(
                "a workflow named {} exists and is not this run's; create the run again",
                settings.name
            ),
        ));
    }
    let entry = turn
        .audit
        .clone()
        .with("workflow", &settings.name)
        .with("source", source.to_string())
        .with("breakpoints", &run.spec.breakpoints);
    context.auditor.record_on(
        workflow.object_ref(&()),
        Action::DebugRunSubmitted,
        &entry,
        &format!("started this debug copy of {source}"),
    );
    let message = format!("submitted workflow {}", settings.name);
    status.workflow = Some(ObjectReference {
        name: settings.name,
        uid: workflow.uid(),
    });
    status.workflow_ttl_seconds = Some(settings.ttl_seconds);
    status.progress.set(
        ConditionType::Ready,
        true,
        Reason::Submitted,
        &message,
        turn.now,
    );
    status.progress.say(&message);
    Ok(())
}
