//! The mutating webhook, which fills in `spec.requester`. It is a convenience: the admission policy is the boundary.

mod certificates;
mod keeper;

use std::net::TcpListener;
use std::sync::Arc;

use actix_web::{App, HttpResponse, HttpServer, web};
use kube::core::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use rustls::crypto::CryptoProvider;
use serde_json::{Value, json};
use stepshell_access::{Connection, Identity, Impersonator};
use tokio_util::sync::CancellationToken;

use self::keeper::Keeper;
use crate::NamespacedName;

/// A review holds an object twice, and etcd takes none above 1.5 MiB.
const MAX_REVIEW_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub(crate) struct Webhook {
    keeper: Arc<Keeper>,
    impersonator: Impersonator,
}

impl Webhook {
    pub fn new(connection: &Connection, service: NamespacedName) -> Self {
        Self {
            keeper: Arc::new(Keeper::new(connection.own_account(), service)),
            impersonator: connection.impersonator(),
        }
    }

    pub fn readiness(&self) -> Result<(), String> {
        self.keeper.readiness()
    }

    pub async fn serve(
        self,
        listener: TcpListener,
        shutdown: CancellationToken,
    ) -> std::io::Result<()> {
        let provider = CryptoProvider::get_default()
            .cloned()
            .ok_or_else(|| std::io::Error::other("TLS is not set up"))?;
        let versions = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions();
        let tls = versions
            .map_err(std::io::Error::other)?
            .with_no_client_auth()
            .with_cert_resolver(self.keeper.clone());
        let impersonator = web::Data::new(self.impersonator);
        let routes = move || {
            let limit = web::JsonConfig::default().limit(MAX_REVIEW_BYTES);
            App::new()
                .app_data(impersonator.clone())
                .app_data(limit)
                .route("/requester", web::post().to(admit))
        };
        let server = HttpServer::new(routes)
            .workers(1)
            .shutdown_timeout(2)
            .shutdown_signal(shutdown.cancelled_owned());
        tokio::select! {
            result = server.listen_rustls_0_23(listener, tls)?.run() => result,
            never = self.keeper.run() => match never {},
        }
    }
}

async fn admit(
    impersonator: web::Data<Impersonator>,
    web::Json(review): web::Json<AdmissionReview<DynamicObject>>,
) -> HttpResponse {
    let Ok(request) = TryInto::<AdmissionRequest<DynamicObject>>::try_into(review) else {
        return HttpResponse::BadRequest().body("the review holds no request\n");
    };
    let caller = Identity::new(
        request.user_info.username.as_deref().unwrap_or_default(),
        request.user_info.groups.iter().flatten(),
    );
    let caller = caller
        .ok()
        .map(|caller| json!(impersonator.narrow(&caller).to_requester()));
    let spec =
        |object: &Option<DynamicObject>| object.as_ref().map(|object| object.data["spec"].clone());
    let patched = missing_requester(
        &spec(&request.object).unwrap_or_default(),
        spec(&request.old_object),
        caller,
    )
    .and_then(|requester| {
        let patch = serde_json::from_value(
            json!([{"op": "add", "path": "/spec/requester", "value": requester}]),
        )
        .ok()?;
        AdmissionResponse::from(&request).with_patch(patch).ok()
    });
    HttpResponse::Ok().json(
        patched
            .unwrap_or_else(|| AdmissionResponse::from(&request))
            .into_review(),
    )
}

/// One that is there is never replaced: a copy from a backup must be refused, not run as the backup tool.
fn missing_requester(
    spec: &Value,
    old_spec: Option<Value>,
    caller: Option<Value>,
) -> Option<Value> {
    if !spec.is_object() || !spec["requester"].is_null() {
        return None;
    }
    old_spec.map_or(caller, |old| old.get("requester").cloned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_absent_requester_is_filled_and_an_update_keeps_the_old_one() {
        let (caller, owned) = (Some(json!("caller")), json!({"requester": "owner"}));
        assert_eq!(missing_requester(&json!({}), None, caller.clone()), caller);
        assert_eq!(missing_requester(&owned, None, caller.clone()), None);
        assert_eq!(
            missing_requester(&json!({}), Some(owned), caller.clone()),
            Some(json!("owner"))
        );
        assert_eq!(
            missing_requester(&json!({}), Some(json!({})), caller.clone()),
            None
        );
        assert_eq!(missing_requester(&Value::Null, None, caller), None);
    }
}
