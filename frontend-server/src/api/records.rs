//! Our own resources, as the page lists and deletes them.

use actix_web::{HttpResponse, delete, get, web};
use jiff::Timestamp;
use kube::api::ObjectMeta;
use kube::core::DeserializeGuard;
use kube::{Resource, ResourceExt};
use serde::Serialize;
use stepshell_argo::{rewrite, trouble};
use stepshell_crds::{
    ConditionType, DebugRun, DebugRunPhase, Request, RequestStatus, Requester, ShellSession,
    ShellSessionPhase, Warning,
};
use utoipa::ToSchema;

use super::lists::{List, list_newest};
use super::paths::{NamespacePath, ObjectPath};
use crate::caller::Caller;
use crate::error::HttpError;
use crate::foreign_schemas;
use crate::names::Name;

type RunViewList = List<RunView>;
type SessionViewList = List<SessionView>;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunView {
    name: String,
    #[schema(required)]
    created_at: Option<Timestamp>,
    requester: String,
    /// Such as `Workflow nightly-report`.
    source: String,
    /// The source's name, if it is a Workflow.
    #[schema(required)]
    original: Option<String>,
    /// The name of the debug copy.
    #[schema(required)]
    workflow: Option<String>,
    #[schema(value_type = foreign_schemas::DebugRunPhase)]
    phase: DebugRunPhase,
    /// It has not ended, and will not go on unless someone acts. The message says why.
    is_stalled: bool,
    message: String,
    #[schema(required)]
    expires_at: Option<Timestamp>,
    #[schema(value_type = Vec<foreign_schemas::Warning>)]
    warnings: Vec<Warning>,
    #[schema(value_type = Vec<foreign_schemas::Warning>)]
    differences: Vec<Warning>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct SessionView {
    name: String,
    #[schema(required)]
    created_at: Option<Timestamp>,
    requester: String,
    pod: String,
    #[schema(required)]
    container: Option<String>,
    is_direct: bool,
    #[schema(value_type = foreign_schemas::ShellSessionPhase)]
    phase: ShellSessionPhase,
    message: String,
}

impl From<DebugRun> for RunView {
    fn from(mut run: DebugRun) -> Self {
        let source = match rewrite::source_of(&run.spec) {
            Ok(source) => source.to_string(),
            Err(_) => String::new(),
        };
        let mut status = run.status.take().unwrap_or_default();
        let is_stalled = !status.is_final() && status.progress.holds(ConditionType::Stalled);
        if is_stalled {
            // The message already tells of that trouble, in its latest wording.
            status
                .warnings
                .retain(|warning| !trouble::is_lasting(warning));
        }
        Self {
            name: run.name_any(),
            created_at: run.creation_timestamp().map(|time| time.0),
            requester: user_name(run.spec.requester),
            source,
            original: run.spec.workflow_ref.map(|original| original.name),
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
    fn from(mut session: ShellSession) -> Self {
        let status = session.status.take().unwrap_or_default();
        Self {
            name: session.name_any(),
            created_at: session.creation_timestamp().map(|time| time.0),
            is_direct: session.spec.is_direct(),
            requester: user_name(session.spec.requester),
            pod: session.spec.pod_ref.name,
            container: status.container,
            phase: status.phase,
            message: status.progress.message.unwrap_or_default(),
        }
    }
}

fn user_name(requester: Option<Requester>) -> String {
    requester
        .map(|requester| requester.user)
        .unwrap_or_default()
}

/// Gives the name of the DebugRun that made a workflow.
pub(super) fn owning_run(workflow: &ObjectMeta) -> Option<&str> {
    let owners = workflow.owner_references.as_ref()?;
    let run = owners
        .iter()
        .find(|owner| owner.kind == DebugRun::kind(&()))?;
    // Whoever wrote the workflow chose this text, and it goes into a path and a selector.
    if !Name::is_valid(&run.name) {
        return None;
    }
    Some(&run.name)
}

/// Debug runs, newest first
#[utoipa::path(params(NamespacePath), responses((status = OK, description = "Done", body = RunViewList)))]
#[get("/namespaces/{namespace}/debugruns")]
pub(super) async fn list_runs(
    caller: Caller,
    path: web::Path<NamespacePath>,
) -> Result<web::Json<RunViewList>, HttpError> {
    let created_at = |run: &RunView| run.created_at;
    let runs = list_views::<DebugRun, _>(&caller, &path.namespace, created_at).await?;
    Ok(web::Json(runs))
}

/// Sessions, newest first
#[utoipa::path(params(NamespacePath), responses((status = OK, description = "Done", body = SessionViewList)))]
#[get("/namespaces/{namespace}/shellsessions")]
pub(super) async fn list_sessions(
    caller: Caller,
    path: web::Path<NamespacePath>,
) -> Result<web::Json<SessionViewList>, HttpError> {
    let created_at = |session: &SessionView| session.created_at;
    let sessions = list_views::<ShellSession, _>(&caller, &path.namespace, created_at).await?;
    Ok(web::Json(sessions))
}

/// Lists a namespace's objects of one kind. One that does not parse is left out, so that it cannot hide the others.
async fn list_views<K: Request, View: From<K>>(
    caller: &Caller,
    namespace: &str,
    created_at: fn(&View) -> Option<Timestamp>,
) -> Result<List<View>, HttpError> {
    let collection = K::url_path(&(), Some(namespace));
    let view = |object: DeserializeGuard<K>| object.0.ok().map(View::from);
    let created_at = |view: &Option<View>| view.as_ref().and_then(created_at);
    let listed = list_newest(&caller.browsing(), &collection, view, created_at).await?;
    Ok(List {
        items: listed.items.into_iter().flatten().collect(),
        truncated: listed.truncated,
    })
}

/// Stop a run and remove its workflow
#[utoipa::path(params(ObjectPath), responses((status = OK, description = "Done", body = Object)))]
#[delete("/namespaces/{namespace}/debugruns/{name}")]
pub(super) async fn delete_run(
    caller: Caller,
    path: web::Path<ObjectPath>,
) -> Result<HttpResponse, HttpError> {
    let client = caller.client(&path.namespace);
    client.delete::<DebugRun>(&path.name).await?;
    Ok(HttpResponse::Ok().json(serde_json::json!({})))
}

/// End a session
#[utoipa::path(params(ObjectPath), responses((status = OK, description = "Done", body = Object)))]
#[delete("/namespaces/{namespace}/shellsessions/{name}")]
pub(super) async fn delete_session(
    caller: Caller,
    path: web::Path<ObjectPath>,
) -> Result<HttpResponse, HttpError> {
    let client = caller.client(&path.namespace);
    client.delete::<ShellSession>(&path.name).await?;
    Ok(HttpResponse::Ok().json(serde_json::json!({})))
}
