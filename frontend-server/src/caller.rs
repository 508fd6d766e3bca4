//! Who is making a request. Taking a [`Caller`] is a handler's only way to the cluster.

use std::future::{Ready, ready};
use std::net::IpAddr;
use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest, web};
use jiff::Timestamp;
use kube::ResourceExt;
use stepshell_access::{AuditEntry, Identity, Impersonator, UserClient};
use stepshell_crds::Request;

use crate::auth::{Auth, Login};
use crate::error::HttpError;
use crate::peer;

/// An authenticated user. A handler that takes one answers 401 to anyone else.
#[derive(Clone)]
pub(crate) struct Caller {
    /// The user and groups as the API server will see them.
    pub identity: Identity,
    /// None with `--auth.mode none`.
    pub login: Option<Login>,
    remote_addr: Option<IpAddr>,
    impersonator: Impersonator,
}

impl Caller {
    /// Authenticates a request, for a handler that answers a refusal in its own way.
    pub fn of(request: &HttpRequest) -> Result<Self, HttpError> {
        let auth = part::<Auth>(request)?;
        let impersonator = part::<Impersonator>(request)?;
        let visitor = auth.identify(request)?;
        Ok(Self {
            identity: impersonator.narrow(&visitor.identity),
            login: visitor.login,
            remote_addr: peer::address(request),
            impersonator: impersonator.clone(),
        })
    }

    /// Gives a client that acts as the caller, for calls that belong to none of our objects.
    pub fn client(&self) -> UserClient {
        self.impersonator
            .acting_as(&self.identity, &["web".to_owned()])
    }

    /// Gives a client that acts as the caller, and whose calls the cluster's audit log ties to `object`.
    pub fn client_for(&self, object: &impl Request) -> UserClient {
        self.impersonator
            .acting_as(&self.identity, &[object.audit_tag()])
    }

    pub fn login_id(&self) -> Option<String> {
        self.login.as_ref().map(|login| login.id.clone())
    }

    /// Begins an audit line about the caller.
    pub fn audit_entry(&self) -> AuditEntry {
        let mut entry = AuditEntry::by(&self.identity);
        entry.remote_addr = self.remote_addr;
        entry.with("login", self.login_id())
    }

    /// Begins an audit line about one of the caller's requests.
    pub fn audit_entry_for(&self, object: &impl Request) -> AuditEntry {
        let mut entry = self.audit_entry();
        entry.session = object.name_any();
        entry.namespace = object.namespace().unwrap_or_default();
        entry.with("request", object.audit_tag())
    }

    /// Completes when the login runs out; with no login, never.
    pub async fn login_expired(&self) {
        let Some(login) = &self.login else {
            return std::future::pending().await;
        };
        let time_left = login.exp.duration_since(Timestamp::now());
        tokio::time::sleep(Duration::try_from(time_left).unwrap_or(Duration::ZERO)).await;
    }
}

impl FromRequest for Caller {
    type Error = HttpError;
    type Future = Ready<Result<Self, HttpError>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Self::of(request))
    }
}

fn part<T: 'static>(request: &HttpRequest) -> Result<&T, HttpError> {
    match request.app_data::<web::Data<T>>() {
        Some(part) => Ok(part.get_ref()),
        None => Err(HttpError::new(500, "the server has no state")),
    }
}
