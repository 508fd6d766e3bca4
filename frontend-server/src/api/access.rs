//! What RBAC would refuse, so that the page can say so before the click.

use actix_web::web;
use schemars::JsonSchema;
use serde::Serialize;
use stepshell_access::Right;

use crate::caller::Caller;
use crate::error::HttpError;
use crate::names::Name;

const EXEC: Right = Right("create", "pods/exec");
const SESSION: Right = Right("create", "shellsessions.stepshell.io");

/// For each action, the rights that the caller lacks in the namespace, such as `create pods/exec`.
#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Lacking {
    rerun: Vec<String>,
    shell: Vec<String>,
    debug_container: Vec<String>,
    release: Vec<String>,
    stop: Vec<String>,
    end_session: Vec<String>,
}

pub(super) async fn get(caller: Caller, namespace: web::Path<Name>) -> Result<web::Json<Lacking>, HttpError> {
    let user = caller.browsing();
    let lacking = async |rights: &[Right]| {
        user.lacking(&namespace, rights).await.map(|rights| rights.iter().map(Right::to_string).collect())
    };
    let (rerun, shell, debug_container, release, stop, end_session) = tokio::try_join!(
        lacking(&[Right("create", "debugruns.stepshell.io"), Right("create", "workflows.argoproj.io")]),
        lacking(&[SESSION, EXEC]),
        lacking(&[SESSION, Right("update", "pods/ephemeralcontainers")]),
        lacking(&[Right("create", "stepreleases.stepshell.io"), EXEC]),
        lacking(&[Right("delete", "debugruns.stepshell.io")]),
        lacking(&[Right("delete", "shellsessions.stepshell.io")]),
    )?;
    Ok(web::Json(Lacking { rerun, shell, debug_container, release, stop, end_session }))
}
