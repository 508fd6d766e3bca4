//! What RBAC would refuse, so that the page can say so before the click.

use actix_web::web;
use schemars::JsonSchema;
use serde::Serialize;
use stepshell_access::{Right, needs};

use crate::caller::Caller;
use crate::error::HttpError;
use crate::names::Name;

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

pub(super) async fn get(
    caller: Caller,
    namespace: web::Path<Name>,
) -> Result<web::Json<Lacking>, HttpError> {
    let lacking = caller
        .client()
        .lacking(&namespace, &needs::ALL_ACTIONS.concat())
        .await?;
    let of = |action: &[Right]| {
        action
            .iter()
            .filter(|right| lacking.contains(right))
            .map(Right::to_string)
            .collect()
    };
    Ok(web::Json(Lacking {
        rerun: of(needs::RERUN),
        shell: of(needs::SHELL),
        debug_container: of(needs::DEBUG_CONTAINER),
        release: of(needs::RELEASE),
        stop: of(needs::STOP),
        end_session: of(needs::END_SESSION),
    }))
}
