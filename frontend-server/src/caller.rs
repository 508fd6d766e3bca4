//! Who is making a request. Taking a [`Caller`] is a handler's only way to the cluster.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest, web};
use stepshell_access::{Identity, UserClient};
use stepshell_crds::Request;

use crate::app::App;
use crate::error::HttpError;

pub(crate) struct Caller {
    app: web::Data<App>,
    pub identity: Identity,
}

impl Caller {
    pub fn of(request: &HttpRequest) -> Result<Self, HttpError> {
        let app = request.app_data::<web::Data<App>>().ok_or_else(|| HttpError::new(500, "the server has no state"))?;
        Ok(Self { app: app.clone(), identity: app.settings.dev_identity.clone() })
    }

    /// For reads that belong to none of our objects.
    pub fn browsing(&self) -> UserClient {
        self.app.impersonator.acting_as(&self.identity, "web")
    }

    pub fn on_behalf_of(&self, object: &impl Request) -> UserClient {
        self.app.impersonator.acting_as(&self.identity, &object.audit_tag())
    }
}

impl FromRequest for Caller {
    type Error = HttpError;
    type Future = Ready<Result<Self, HttpError>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Self::of(request))
    }
}
