//! The routes under `/api/v1`.

mod access;
mod actions;
mod changes;
mod common;
mod files;
mod me;
mod namespaces;
mod openapi;
mod pods;
mod records;
mod runs;
mod workflows;

use actix_web::error::JsonPayloadError;
use actix_web::middleware::Compress;
use actix_web::{HttpRequest, Resource, web};
use stepshell_crds::{DebugRun, ShellSession};

pub use self::openapi::document as openapi_document;
use crate::error::HttpError;

/// Room for a request with every list at its limit.
const MAX_BODY_BYTES: usize = 256 << 10;

pub(crate) fn routes(config: &mut web::ServiceConfig) {
    let bad_body = |error: JsonPayloadError, _: &_| {
        let code = if matches!(
            error,
            JsonPayloadError::Overflow { .. } | JsonPayloadError::OverflowKnownLength { .. }
        ) {
            413
        } else {
            400
        };
        HttpError::new(code, error.to_string()).into()
    };
    config.service(
        web::scope("/api/v1")
            .app_data(
                web::JsonConfig::default()
                    .limit(MAX_BODY_BYTES)
                    .content_type_required(false)
                    .error_handler(bad_body),
            )
            .app_data(
                web::PathConfig::default()
                    .error_handler(|error, _| HttpError::new(400, error.to_string()).into()),
            )
            .default_service(web::to(async |request: HttpRequest| {
                Err::<String, _>(HttpError::no_route(&request))
            }))
            .app_data(
                web::QueryConfig::default()
                    .error_handler(|error, _| HttpError::new(400, error.to_string()).into()),
            )
            .service(at("/me").get(me::get))
            .service(at("/namespaces").get(namespaces::list))
            .service(at("/openapi.json").get(async || web::Json(openapi::document())))
            .service(at("/namespaces/{namespace}/access").get(access::get))
            .service(at("/namespaces/{namespace}/pods/{name}/log").get(pods::log))
            .service(at("/namespaces/{namespace}/pods").get(pods::list))
            .service(at("/namespaces/{namespace}/pods/{name}").get(pods::get))
            .service(
                at("/namespaces/{namespace}/pods/{name}/debug")
                    .post(actions::attach_debug_container),
            )
            .service(at("/namespaces/{namespace}/pods/{name}/release").post(actions::release))
            .service(
                at("/namespaces/{namespace}/pods/{name}/files")
                    .get(files::download)
                    .put(files::upload),
            )
            .service(at("/namespaces/{namespace}/workflows").get(workflows::list))
            // Thousands of nodes come to megabytes, at each change.
            .service(
                at("/namespaces/{namespace}/workflows/{name}")
                    .get(workflows::get)
                    .wrap(Compress::default()),
            )
            .service(at("/namespaces/{namespace}/workflows/{name}/debug").post(runs::rerun))
            .service(at("/namespaces/{namespace}/workflows/{name}/watch").get(changes::of_workflow))
            .service(
                at("/namespaces/{namespace}/debugruns")
                    .get(records::list_runs)
                    .post(runs::create),
            )
            .service(at("/namespaces/{namespace}/preview").post(runs::preview))
            .service(
                at("/namespaces/{namespace}/debugruns/{name}").delete(records::delete::<DebugRun>),
            )
            .service(at("/namespaces/{namespace}/shellsessions").get(records::list_sessions))
            .service(
                at("/namespaces/{namespace}/shellsessions/{name}")
                    .delete(records::delete::<ShellSession>),
            ),
    );
}

fn at(path: &str) -> Resource {
    web::resource(path).default_service(web::to(async || {
        Err::<String, _>(HttpError::new(405, "this route does not take that method"))
    }))
}
