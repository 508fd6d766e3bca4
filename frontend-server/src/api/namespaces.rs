//! The namespaces to offer a user.

use actix_web::web;
use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use kube::api::ListParams;

use super::{List, list_all};
use crate::app::App;
use crate::caller::Caller;
use crate::error::HttpError;

pub(super) async fn list(app: web::Data<App>, caller: Caller) -> Result<web::Json<List<String>>, HttpError> {
    match list_all(&caller.browsing(), "/api/v1/namespaces", ListParams::default(), |namespace: Namespace| {
        namespace.name_any()
    })
    .await
    {
        Err(refusal) if refusal.code == 403 => {
            Ok(web::Json(List { items: app.settings.namespaces.clone(), truncated: false }))
        }
        listed => Ok(web::Json(listed?)),
    }
}
