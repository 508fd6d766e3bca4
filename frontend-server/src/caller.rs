//! Who is making a request. Taking a [`Caller`] is a handler's only way to the cluster.

use std::future::{Ready, ready};
use std::net::IpAddr;

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest, web};
use jiff::Timestamp;
use kube::ResourceExt;
use stepshell_access::{AuditEntry, Identity, UserClient};
use stepshell_crds::Request;

use crate::app::App;
use crate::auth::Login;
use crate::error::HttpError;
use crate::peer;

#[derive(Clone)]
pub(crate) struct Caller {
    pub app: web::Data<App>,
    pub identity: Identity,
    /// None with `--auth.mode none`.
    pub login: Option<Login>,
    remote_addr: Option<IpAddr>,
}

impl Caller {
    pub fn of(request: &HttpRequest) -> Result<Self, HttpError> {
        let app = request
            .app_data::<web::Data<App>>()
            .ok_or_else(|| HttpError::new(500, "the server has no state"))?;
        let (identity, login) = app.auth.identify(request)?;
        Ok(Self {
            app: app.clone(),
            identity: app.impersonator.narrow(&identity),
            login,
            remote_addr: peer::address(app, request),
        })
    }

    /// For reads that belong to none of our objects.
    pub fn browsing(&self) -> UserClient {
        self.app
            .impersonator
            .acting_as(&self.identity, &["web".to_owned()])
    }

    pub fn on_behalf_of(&self, object: &impl Request) -> UserClient {
        self.app
            .impersonator
            .acting_as(&self.identity, &[object.audit_tag()])
    }

    pub fn login_id(&self) -> Option<String> {
        self.login.as_ref().map(|login| login.id.clone())
    }

    pub fn audit_entry(&self) -> AuditEntry {
        let login = self.login_id();
        AuditEntry {
            remote_addr: self.remote_addr,
            ..AuditEntry::by(&self.identity)
        }
        .with("login", login)
    }

    pub fn audit_entry_for(&self, object: &impl Request) -> AuditEntry {
        let namespace = object.namespace().unwrap_or_default();
        AuditEntry {
            session: object.name_any(),
            namespace,
            ..self.audit_entry()
        }
        .with("request", object.audit_tag())
    }

    /// Returns when the login runs out; with no login, never.
    pub async fn expiry(&self) {
        let Some(login) = &self.login else {
            return std::future::pending().await;
        };
        tokio::time::sleep(
            login
                .exp
                .duration_since(Timestamp::now())
                .try_into()
                .unwrap_or_default(),
        )
        .await;
    }
}

impl FromRequest for Caller {
    type Error = HttpError;
    type Future = Ready<Result<Self, HttpError>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Self::of(request))
    }
}
