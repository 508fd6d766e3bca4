//! Creating the debug workflow, at most once.
//!
//! Its name comes from the run's UID, so a retry after a crash finds the first try's workflow. Once
//! the status names a workflow this module is not called again, so one that vanishes is not remade.

use jiff::Timestamp;
use kube::{Api, Resource, ResourceExt};
use serde_json::{Value, json};
use stepshell_access::{Action, ApiError, JobError, UserClient, within_deadline};
use stepshell_argo::rewrite::{self, FetchError, PrepareError, Rewritten};
use stepshell_argo::{ArgoKind, ArgoObject, WorkflowSummary, debug_workflow_name};
use stepshell_crds::{ConditionType, DebugRun, DebugRunStatus, ObjectReference, Reason};

use crate::context::Context;
use crate::error::ReconcileError;
use crate::scope::Scope;

/// Creates the run's workflow unless an earlier try has, and makes the run Ready.
pub(super) async fn once(
    context: &Context,
    run: &DebugRun,
    status: &mut DebugRunStatus,
    scope: &Scope,
    expires_at: Timestamp,
) -> Result<(), ReconcileError> {
    let source = rewrite::source_of(&run.spec).map_err(ReconcileError::invalid)?;
    let requester = run.spec.requester.as_ref();
    let settings = rewrite::Settings {
        name: debug_workflow_name(&source.name, &scope.uid),
        requested_by: requester.map(|requester| requester.user.clone()),
        agent: context.settings.agent.clone(),
        now: scope.now,
        deadline_seconds: expires_at.as_second() - scope.now.as_second(),
        ttl_seconds: context.settings.debug_ttl_seconds,
    };
    let workflow = find_or_create(context, run, status, scope, &settings).await?;
    require_owned(&workflow, &settings.name, scope)?;

    let entry = scope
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
    let progress = &mut status.progress;
    progress.set(
        ConditionType::Ready,
        true,
        Reason::Submitted,
        &message,
        scope.now,
    );
    progress.say(&message);
    Ok(())
}

/// Returns the workflow that has the copy's name, which it creates if there is none. The copy's
/// warnings and differences go into `status` either way.
async fn find_or_create(
    context: &Context,
    run: &DebugRun,
    status: &mut DebugRunStatus,
    scope: &Scope,
    settings: &rewrite::Settings,
) -> Result<WorkflowSummary, ReconcileError> {
    let workflows = ArgoKind::Workflow.collection(&scope.namespace);
    // Someone is waiting, so the three reads go at once.
    let (prepared, existing, is_latest) = tokio::join!(
        prepare_copy(context, run, scope, settings),
        scope
            .user
            .get::<WorkflowSummary>(&workflows, &settings.name),
        is_latest_version(context, run, scope),
    );
    // Our cached run may predate a status that names a workflow, which may since have been deleted.
    if !is_latest? {
        let message = "reading the latest version of this object".to_owned();
        return Err(ReconcileError::Waiting(message));
    }
    if let Ok(copy) = &prepared {
        status.warnings.clone_from(&copy.warnings);
        status.differences.clone_from(&copy.differences);
    }
    if let Ok(workflow) = existing {
        return Ok(workflow);
    }
    let mut workflow = prepared?.workflow;
    // No blockOwnerDeletion: setting it can take a right on our finalizers that users do not have.
    workflow["metadata"]["ownerReferences"] = json!([run.owner_ref(&())]);
    Ok(scope.user.create(&workflows, &workflow).await?)
}

/// Reads the run's source and whatever that refers to, and rewrites it into the debug workflow.
async fn prepare_copy(
    context: &Context,
    run: &DebugRun,
    scope: &Scope,
    settings: &rewrite::Settings,
) -> Result<Rewritten, ReconcileError> {
    let spec = run.spec.clone();
    let settings = settings.clone();
    let user = scope.user.clone();
    let namespace = scope.namespace.clone();
    let job = async move || {
        rewrite::prepare(&spec, &settings, |object| fetch(&user, &namespace, object)).await
    };
    match context.rewriters.run(&scope.namespace, job).await {
        Ok(Ok(copy)) => Ok(copy),
        Ok(Err(PrepareError::Fetch(error))) => Err(error.into()),
        Ok(Err(PrepareError::Refused(problem))) => Err(ReconcileError::invalid(problem)),
        Err(JobError::TooMany) => Err(ReconcileError::Waiting(
            "waiting for other runs of this namespace to be submitted".to_owned(),
        )),
        Err(JobError::Lost(cause)) => Err(ReconcileError::Transient(format!(
            "the workflow could not be copied: {cause}"
        ))),
    }
}

async fn fetch(
    user: &UserClient,
    namespace: &str,
    object: ArgoObject,
) -> Result<Value, FetchError<ApiError>> {
    let collection = object.kind.collection(namespace);
    match user.get(&collection, &object.name).await {
        Ok(found) => Ok(found),
        Err(error) if error.is_not_found() => Err(FetchError::Absent(error)),
        Err(error) => Err(FetchError::Failed(error)),
    }
}

async fn is_latest_version(
    context: &Context,
    run: &DebugRun,
    scope: &Scope,
) -> Result<bool, ApiError> {
    let runs = Api::<DebugRun>::namespaced(context.own_account.clone(), &scope.namespace);
    let latest = within_deadline(runs.get(&run.name_any())).await?;
    Ok(latest.resource_version() == run.resource_version())
}

fn require_owned(
    workflow: &WorkflowSummary,
    name: &str,
    scope: &Scope,
) -> Result<(), ReconcileError> {
    let owners = workflow.owner_references();
    if owners.iter().any(|owner| owner.uid == scope.uid) {
        return Ok(());
    }
    Err(ReconcileError::invalid(format!(
        "a workflow named {name} exists and is not this run's; create the run again"
    )))
}
