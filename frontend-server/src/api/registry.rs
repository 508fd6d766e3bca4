//! The two places where handlers are listed: the server, and the OpenAPI document.

use actix_web::dev::HttpServiceFactory;
use utoipa_actix_web::OpenApiFactory;

/// Takes only handlers that are documented, so that no route can be served and left out of the document.
pub(super) trait Registry {
    fn add(&mut self, handler: impl HttpServiceFactory + OpenApiFactory + 'static);
}

/// The server's. It builds no part of the document, which would cost each worker memory.
impl Registry for actix_web::web::ServiceConfig {
    fn add(&mut self, handler: impl HttpServiceFactory + OpenApiFactory + 'static) {
        self.service(handler);
    }
}

impl Registry for utoipa_actix_web::service_config::ServiceConfig<'_> {
    fn add(&mut self, handler: impl HttpServiceFactory + OpenApiFactory + 'static) {
        self.service(handler);
    }
}
