//! Our own resources, as the page lists and deletes them.

use std::cmp::Reverse;

use actix_web::{HttpResponse, web};
use jiff::Timestamp;
use kube::api::{DeleteParams, ListParams, ObjectMeta};
use kube::core::DeserializeGuard;
use kube::{Resource, ResourceExt};
use schemars::JsonSchema;
use serde::Serialize;
use stepshell_access::within_deadline;
use stepshell_argo::{rewrite, trouble};
use stepshell_crds::{
    ConditionType, DebugRun, DebugRunPhase, Request, RequestStatus, ShellSession,
    ShellSessionPhase, Warning,
};

use super::common::{List, ObjectPath, list_all};
use crate::caller::Caller;
use crate::error::HttpError;
use crate::names::Name;

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunView {
    name: String,
    created_at: Option<Timestamp>,
    requester: String,
    /// Such as `Workflow nightly-report`.
    source: String,
    /// The source's name, if it is a Workflow.
    original: Option<String>,
    /// The copy.
    workflow: Option<String>,
    phase: DebugRunPhase,
    /// It has not ended, and will not go on unless someone acts. The message says why.
    is_stalled: bool,
    message: String,
    expires_at: Option<Timestamp>,
    warnings: Vec<Warning>,
    differences: Vec<Warning>,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SessionView {
    name: String,
    created_at: Option<Timestamp>,
    requester: String,
    pod: String,
    container: Option<String>,
    is_direct: bool,
    phase: ShellSessionPhase,
    message: String,
}

impl From<DebugRun> for RunView {
    fn from(run: DebugRun) -> Self {
        let (name, created_at) = (run.name_any(), run.creation_timestamp().map(|time| time.0));
        let (source, mut status) = (
            rewrite::source_of(&run.spec)
                .map(|source| source.to_string())
                .unwrap_or_default(),
            run.status.unwrap_or_default(),
        );
        let is_stalled = !status.is_final() && status.progress.holds(ConditionType::Stalled);
        // The message is that trouble's latest wording.
        status
            .warnings
            .retain(|warning| !(is_stalled && trouble::is_lasting(warning)));
        Self {
            name,
            created_at,
            source,
            original: run.spec.workflow_ref.map(|original| original.name),
            requester: run
                .spec
                .requester
                .map(|requester| requester.user)
                .unwrap_or_default(),
            workflow: status.workflow.map(|workflow| workflow.name),
            phase: status.phase,
            is_stalled,
            message: status.progress.message.unwrap_or_default(),
            expires_at: status.expires_at.map(|time| time.0),
            warnings: status.warnings,
            differences: status.differences,
        }
    }
}

impl From<ShellSession> for SessionView {
    fn from(session: ShellSession) -> Self {
        let (name, created_at, is_direct) = (
            session.name_any(),
            session.creation_timestamp().map(|time| time.0),
            session.spec.is_direct(),
        );
        let status = session.status.unwrap_or_default();
        Self {
            name,
            created_at,
            is_direct,
            requester: session
                .spec
                .requester
                .map(|requester| requester.user)
                .unwrap_or_default(),
            pod: session.spec.pod_ref.name,
            container: status.container,
            phase: status.phase,
            message: status.progress.message.unwrap_or_default(),
        }
    }
}

/// The name of the DebugRun that made a workflow.
pub(super) fn run_of(workflow: &ObjectMeta) -> Option<&str> {
    let owner = workflow
        .owner_references
        .iter()
        .flatten()
        .find(|owner| owner.kind == DebugRun::kind(&()))?;
    Name::try_from(owner.name.clone())
        .is_ok()
        .then_some(&owner.name)
}

pub(super) async fn list_runs(
    caller: Caller,
    namespace: web::Path<Name>,
) -> Result<web::Json<List<RunView>>, HttpError> {
    let mut runs = list::<DebugRun, RunView>(&caller, &namespace).await?;
    runs.items.sort_by_key(|run| Reverse(run.created_at));
    Ok(web::Json(runs))
}

pub(super) async fn list_sessions(
    caller: Caller,
    namespace: web::Path<Name>,
) -> Result<web::Json<List<SessionView>>, HttpError> {
    let mut sessions = list::<ShellSession, SessionView>(&caller, &namespace).await?;
    sessions
        .items
        .sort_by_key(|session| Reverse(session.created_at));
    Ok(web::Json(sessions))
}

/// One object that does not parse must not hide the others.
async fn list<K: Request, View: From<K>>(
    caller: &Caller,
    namespace: &str,
) -> Result<List<View>, HttpError> {
    let view = |object: DeserializeGuard<K>| object.0.ok().map(View::from);
    let List { items, truncated } = list_all(
        &caller.client(),
        &K::url_path(&(), Some(namespace)),
        ListParams::default(),
        view,
    )
    .await?;
    Ok(List {
        items: items.into_iter().flatten().collect(),
        truncated,
    })
}

pub(super) async fn delete<K: Request>(
    caller: Caller,
    path: web::Path<ObjectPath>,
) -> Result<HttpResponse, HttpError> {
    within_deadline(
        caller
            .client()
            .api::<K>(&path.namespace)
            .delete(&path.name, &DeleteParams::background()),
    )
    .await?;
    Ok(HttpResponse::Ok().json(serde_json::json!({})))
}
