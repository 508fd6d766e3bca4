//! The POST routes. Each creates one of our resources as the caller, and answers with its result.

use actix_web::{HttpResponse, web};
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use stepshell_crds::{
    Breakpoint, DebugContainer, DebugRun, DebugRunSpec, ObjectReference, ReleaseRoute, ReleaseTarget, ShellSession,
    ShellSessionSpec, Stage, StepRelease, StepReleaseSpec, TemplateSelector, Warning, When,
};

use super::{ObjectPath, require_argo};
use crate::app::App;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::names::{self, Name};
use crate::requests::{RECORD_TTL_SECONDS, name_after};

impl ObjectPath {
    fn reference(&self) -> ObjectReference {
        ObjectReference { name: self.name.to_string(), uid: None }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DebugBody {
    #[serde(default, deserialize_with = "names::optional")]
    target: Option<Name>,
    image: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Attached {
    container: Option<String>,
    message: Option<String>,
}

pub(super) async fn attach_debug_container(
    app: web::Data<App>,
    caller: Caller,
    path: web::Path<ObjectPath>,
    web::Json(body): web::Json<DebugBody>,
) -> Result<web::Json<Attached>, HttpError> {
    let spec = ShellSessionSpec {
        requester: Some(caller.identity.to_requester()),
        pod_ref: path.reference(),
        container: body.target.map(|target| target.to_string()),
        command: Vec::new(),
        debug: Some(DebugContainer { image: body.image.filter(|image| !image.is_empty()) }),
        ttl_seconds_after_finished: Some(RECORD_TTL_SECONDS),
    };
    let session =
        app.sessions.submit(&caller, &path.namespace, ShellSession::new(&name_after(&path.name), spec)).await?;
    let status = session.latest().status.unwrap_or_default();
    Ok(web::Json(Attached { container: status.container, message: status.progress.message }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReleaseBody {
    #[serde(default, deserialize_with = "names::optional")]
    container: Option<Name>,
    stage: Option<ReleaseStage>,
}

/// The aliases let a client send back the stage that it read in a pause.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum ReleaseStage {
    #[serde(alias = "Before")]
    Before,
    #[serde(alias = "After")]
    After,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Released {
    step_release: String,
    via: Option<ReleaseRoute>,
    targets: Vec<ReleaseTarget>,
}

pub(super) async fn release(
    app: web::Data<App>,
    caller: Caller,
    path: web::Path<ObjectPath>,
    web::Json(body): web::Json<ReleaseBody>,
) -> Result<web::Json<Released>, HttpError> {
    require_argo(&app)?;
    let spec = StepReleaseSpec {
        requester: Some(caller.identity.to_requester()),
        run_as: None,
        pod_ref: path.reference(),
        container: body.container.map(|container| container.to_string()),
        stage: body.stage.map(|stage| match stage {
            ReleaseStage::Before => Stage::Before,
            ReleaseStage::After => Stage::After,
        }),
        ttl_seconds_after_finished: Some(RECORD_TTL_SECONDS),
    };
    let release =
        app.releases.submit(&caller, &path.namespace, StepRelease::new(&name_after(&path.name), spec)).await?.latest();
    let step_release = release.name_any();
    let targets = release.status.unwrap_or_default().targets;
    Ok(web::Json(Released { step_release, via: targets.iter().find_map(|target| target.via), targets }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct RerunBody {
    stage: RerunStage,
    #[serde(default)]
    templates: Vec<TemplateChoice>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum RerunStage {
    Before,
    After,
    Both,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a template is a name, or an object with name and templateRef")]
enum TemplateChoice {
    Name(String),
    Selector(TemplateSelector),
}

impl RerunBody {
    fn into_spec(self, app: &App, caller: &Caller, path: &ObjectPath) -> DebugRunSpec {
        let selector = |choice| match choice {
            TemplateChoice::Name(name) => TemplateSelector { name, template_ref: None },
            TemplateChoice::Selector(selector) => selector,
        };
        let templates: Vec<TemplateSelector> = self.templates.into_iter().map(selector).collect();
        let whens: &[When] = match self.stage {
            RerunStage::Before => &[When::Before],
            RerunStage::After => &[When::After],
            RerunStage::Both => &[When::Before, When::After],
        };
        DebugRunSpec {
            requester: Some(caller.identity.to_requester()),
            workflow_ref: Some(path.reference()),
            breakpoints: whens
                .iter()
                .map(|when| Breakpoint { when: *when, templates: templates.clone(), containers: Vec::new() })
                .collect(),
            ttl_seconds_after_finished: Some(app.settings.debug_ttl_seconds),
            ..Default::default()
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Submitted {
    /// The debug workflow's.
    name: Option<String>,
    namespace: String,
    debug_run: String,
    warnings: Vec<Warning>,
}

pub(super) async fn rerun(
    app: web::Data<App>,
    caller: Caller,
    path: web::Path<ObjectPath>,
    web::Json(body): web::Json<RerunBody>,
) -> Result<HttpResponse, HttpError> {
    require_argo(&app)?;
    let run = DebugRun::new(&name_after(&path.name), body.into_spec(&app, &caller, &path));
    let run = app.runs.submit(&caller, &path.namespace, run).await?.latest();
    let debug_run = run.name_any();
    let status = run.status.unwrap_or_default();
    let name = status.workflow.map(|workflow| workflow.name);
    Ok(HttpResponse::Ok().json(Submitted {
        name,
        namespace: path.namespace.to_string(),
        debug_run,
        warnings: status.warnings,
    }))
}
