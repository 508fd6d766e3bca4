//! The POST routes on a pod. Each creates one of our resources as the caller, and answers with its result.

use actix_web::web;
use kube::ResourceExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stepshell_access::fresh_name;
use stepshell_crds::{
    DebugContainer, RECORD_TTL_SECONDS, ReleaseRoute, ReleaseTarget, ShellSession,
    ShellSessionSpec, Stage, StepRelease, StepReleaseSpec,
};

use super::common::ObjectPath;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::names::{self, Name};
use crate::requests::Board;
use crate::session::Quotas;
use crate::settings::ArgoSettings;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DebugBody {
    #[serde(default, deserialize_with = "names::optional")]
    target: Option<Name>,
    image: Option<String>,
}

#[derive(JsonSchema, Serialize)]
pub(super) struct Attached {
    container: Option<String>,
    message: Option<String>,
}

pub(super) async fn attach_debug_container(
    quotas: web::Data<Quotas>,
    sessions: web::Data<Board<ShellSession>>,
    caller: Caller,
    path: web::Path<ObjectPath>,
    web::Json(body): web::Json<DebugBody>,
) -> Result<web::Json<Attached>, HttpError> {
    let _permit = quotas.admit(caller.identity.user(), std::time::Instant::now())?;
    let spec = ShellSessionSpec {
        requester: Some(caller.identity.to_requester()),
        pod_ref: path.reference(),
        container: body.target.map(|target| target.to_string()),
        debug: Some(DebugContainer {
            image: body.image.filter(|image| !image.is_empty()),
        }),
        ttl_seconds_after_finished: Some(RECORD_TTL_SECONDS),
        ..Default::default()
    };
    let session = sessions
        .submit(
            &caller,
            &path.namespace,
            ShellSession::new(&fresh_name(&path.name), spec),
        )
        .await?;
    let status = session.latest().status.unwrap_or_default();
    Ok(web::Json(Attached {
        container: status.container,
        message: status.progress.message,
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReleaseBody {
    #[serde(default, deserialize_with = "names::optional")]
    container: Option<Name>,
    stage: Option<ReleaseStage>,
}

/// The aliases let a client send back the stage that it read in a pause.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum ReleaseStage {
    #[serde(alias = "Before")]
    Before,
    #[serde(alias = "After")]
    After,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Released {
    step_release: String,
    via: Option<ReleaseRoute>,
    targets: Vec<ReleaseTarget>,
}

pub(super) async fn release(
    argo: web::Data<ArgoSettings>,
    releases: web::Data<Board<StepRelease>>,
    caller: Caller,
    path: web::Path<ObjectPath>,
    web::Json(body): web::Json<ReleaseBody>,
) -> Result<web::Json<Released>, HttpError> {
    argo.require_enabled()?;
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
    let release = releases
        .submit(
            &caller,
            &path.namespace,
            StepRelease::new(&fresh_name(&path.name), spec),
        )
        .await?
        .latest();
    let step_release = release.name_any();
    let targets = release.status.unwrap_or_default().targets;
    Ok(web::Json(Released {
        step_release,
        via: targets.iter().find_map(|target| target.via),
        targets,
    }))
}
