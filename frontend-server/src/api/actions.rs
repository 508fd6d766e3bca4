//! The POST routes on a pod. Each creates one of our resources as the caller, and answers with its result.

use std::time::Instant;

use actix_web::{post, web};
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use stepshell_crds::{
    DebugContainer, ReleaseRoute, ReleaseTarget, ShellSessionSpec, Stage, StepReleaseSpec,
};
use utoipa::ToSchema;

use super::paths::ObjectPath;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::foreign_schemas;
use crate::names::{self, Name};
use crate::session::Quotas;
use crate::settings::ArgoSettings;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DebugBody {
    #[serde(default, deserialize_with = "names::optional")]
    target: Option<Name>,
    image: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Attached {
    #[schema(required)]
    container: Option<String>,
    #[schema(required)]
    message: Option<String>,
}

/// Attach a debug container, or find one
#[utoipa::path(
    params(ObjectPath),
    request_body = DebugBody,
    responses((status = OK, description = "Done", body = Attached))
)]
#[post("/namespaces/{namespace}/pods/{name}/debug")]
pub(super) async fn attach_debug_container(
    quotas: web::Data<Quotas>,
    caller: Caller,
    path: web::Path<ObjectPath>,
    body: web::Json<DebugBody>,
) -> Result<web::Json<Attached>, HttpError> {
    // The container comes from a ShellSession, which counts like any other although nobody connects to it.
    let _permit = quotas.admit(caller.identity.user(), Instant::now())?;
    let body = body.into_inner();
    let client = caller.client(&path.namespace);
    let draft = client.draft_session(ShellSessionSpec {
        pod_ref: path.reference(),
        container: body.target.map(String::from),
        debug: Some(DebugContainer {
            image: body.image.filter(|image| !image.is_empty()),
        }),
        ..Default::default()
    });
    let session = client.open_session(draft).await?;
    let status = session.object().status.clone().unwrap_or_default();
    Ok(web::Json(Attached {
        container: status.container,
        message: status.progress.message,
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ReleaseBody {
    #[serde(default, deserialize_with = "names::optional")]
    container: Option<Name>,
    stage: Option<ReleaseStage>,
}

/// The aliases let a client send back the stage that it read in a pause.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum ReleaseStage {
    #[serde(alias = "Before")]
    Before,
    #[serde(alias = "After")]
    After,
}

impl From<ReleaseStage> for Stage {
    fn from(stage: ReleaseStage) -> Self {
        match stage {
            ReleaseStage::Before => Self::Before,
            ReleaseStage::After => Self::After,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Released {
    step_release: String,
    #[schema(required, value_type = Option<foreign_schemas::ReleaseRoute>)]
    via: Option<ReleaseRoute>,
    #[schema(value_type = Vec<foreign_schemas::ReleaseTarget>)]
    targets: Vec<ReleaseTarget>,
}

/// Release a pause
#[utoipa::path(
    params(ObjectPath),
    request_body = ReleaseBody,
    responses((status = OK, description = "Done", body = Released))
)]
#[post("/namespaces/{namespace}/pods/{name}/release")]
pub(super) async fn release_pause(
    argo: web::Data<ArgoSettings>,
    caller: Caller,
    path: web::Path<ObjectPath>,
    body: web::Json<ReleaseBody>,
) -> Result<web::Json<Released>, HttpError> {
    argo.require_enabled()?;
    let body = body.into_inner();
    let spec = StepReleaseSpec {
        pod_ref: path.reference(),
        container: body.container.map(String::from),
        stage: body.stage.map(Stage::from),
        ..Default::default()
    };
    let release = caller.client(&path.namespace).release(spec).await?;
    let step_release = release.name_any();
    let targets = release.status.unwrap_or_default().targets;
    Ok(web::Json(Released {
        step_release,
        via: targets.iter().find_map(|target| target.via),
        targets,
    }))
}
