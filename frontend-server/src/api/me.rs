//! Who the caller is, and what this installation offers.

use actix_web::web;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::caller::Caller;
use crate::settings::ArgoSettings;

const GROUPS_WITHHELD: &str = "Your identity provider sent a pointer in place of your groups, as Entra ID does above 200. \
    stepshell does not follow it, so only rights bound to your own name apply. An administrator can have the provider \
    send only the groups that are assigned to this application.";

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Me {
    user: String,
    groups: Vec<String>,
    email: Option<String>,
    /// When the login ends; null where there is no login.
    expires_at: Option<Timestamp>,
    capabilities: Capabilities,
    argo_ui_url: Option<String>,
    warnings: Vec<&'static str>,
}

#[derive(JsonSchema, Serialize)]
struct Capabilities {
    /// False if it is switched off, or the cluster has no Argo.
    argo: bool,
}

pub(super) async fn get(argo: web::Data<ArgoSettings>, caller: Caller) -> web::Json<Me> {
    let login = caller.login.as_ref();
    let has_argo = async || {
        !caller
            .client()
            .get::<serde::de::IgnoredAny>("/apis/argoproj.io", "v1alpha1")
            .await
            .is_err_and(|error| error.is_not_found())
    };
    web::Json(Me {
        user: caller.identity.user().to_owned(),
        groups: caller.identity.groups().to_vec(),
        email: login.and_then(|login| login.email.clone()),
        expires_at: login.map(|login| login.exp),
        capabilities: Capabilities {
            argo: argo.is_enabled && has_argo().await,
        },
        argo_ui_url: argo.ui_url.clone(),
        warnings: Vec::from_iter(
            login
                .filter(|login| login.groups_withheld)
                .map(|_| GROUPS_WITHHELD),
        ),
    })
}
