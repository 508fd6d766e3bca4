//! The routes under `/api/v1`.
//!
//! A handler's attributes give its route and its entry in the OpenAPI document, whose summary is the handler's doc
//! comment. To add one, list it in [`handlers`] and run `make generate`.

mod access;
mod actions;
mod changes;
mod files;
mod lists;
mod me;
mod namespaces;
mod openapi;
mod paths;
mod pauses;
mod pods;
mod records;
mod runs;
mod workflows;

use actix_web::error::JsonPayloadError;
use actix_web::{HttpRequest, HttpResponse, ResponseError, web};
use serde_json::Value;
use utoipa_actix_web::service_config::ServiceConfig;

use crate::error::HttpError;

/// Room for a request with every list at its limit.
const MAX_BODY_BYTES: usize = 256 << 10;

/// Lists the handlers, for both the server and the document. `service` takes only a handler that is documented.
fn handlers(config: &mut ServiceConfig) {
    config
        .service(me::get_me)
        .service(namespaces::list_namespaces)
        .service(access::get_access)
        .service(pods::list_pods)
        .service(pods::get_pod)
        .service(pods::get_log)
        .service(actions::attach_debug_container)
        .service(actions::release_pause)
        .service(files::download)
        .service(files::upload)
        .service(workflows::list_workflows)
        .service(workflows::get_workflow)
        .service(changes::watch_workflow)
        .service(runs::rerun_workflow)
        .service(runs::start_run)
        .service(runs::preview_run)
        .service(records::list_runs)
        .service(records::delete_run)
        .service(records::list_sessions)
        .service(records::delete_session);
}

/// Gives the API's OpenAPI document, from which the page's types are generated.
pub fn openapi_document() -> Value {
    openapi::document(handlers)
}

pub(crate) fn routes(config: &mut web::ServiceConfig) {
    let bodies = web::JsonConfig::default()
        .limit(MAX_BODY_BYTES)
        .content_type_required(false)
        .error_handler(|error, _| bad_body(&error).into());
    let paths = web::PathConfig::default()
        .error_handler(|error, _| HttpError::new(400, error.to_string()).into());
    let queries = web::QueryConfig::default()
        .error_handler(|error, _| HttpError::new(400, error.to_string()).into());
    let document = web::get().to(async || web::Json(openapi_document()));
    config.service(
        web::scope("/api/v1")
            .app_data(bodies)
            .app_data(paths)
            .app_data(queries)
            .configure(|config| handlers(&mut ServiceConfig::new(config)))
            .route("/openapi.json", document)
            .default_service(web::to(no_handler)),
    );
}

fn bad_body(error: &JsonPayloadError) -> HttpError {
    let code = match error {
        JsonPayloadError::Overflow { .. } | JsonPayloadError::OverflowKnownLength { .. } => 413,
        _ => 400,
    };
    HttpError::new(code, error.to_string())
}

/// Answers 405 if the path has a handler for another method, and 404 if it has none.
async fn no_handler(request: HttpRequest) -> HttpResponse {
    let error = match request.match_pattern() {
        Some(_) => HttpError::new(405, "this route does not take that method"),
        None => HttpError::no_route(&request),
    };
    error.error_response()
}

#[cfg(test)]
mod tests {
    use actix_web::App;
    use actix_web::http::Method;
    use actix_web::test::{TestRequest, call_service, init_service, read_body_json};

    use super::*;

    #[actix_web::test]
    async fn a_wrong_method_is_told_from_a_wrong_path() {
        let app = init_service(App::new().service(web::scope("/tools").configure(routes))).await;
        for (method, path, code, pattern) in [
            (Method::POST, "/me", 405, Some("/me")),
            (Method::PUT, "/openapi.json", 405, Some("/openapi.json")),
            (
                Method::PUT,
                "/namespaces/a/debugruns",
                405,
                Some("/namespaces/{namespace}/debugruns"),
            ),
            (Method::GET, "", 404, None),
            (Method::GET, "/nothing", 404, None),
            (Method::GET, "/namespaces/a/pods/b/nothing", 404, None),
        ] {
            let request = TestRequest::with_uri(&format!("/tools/api/v1{path}")).method(method);
            let response = call_service(&app, request.to_request()).await;
            assert_eq!(response.status().as_u16(), code, "{path}");
            // The metrics take their route label from this.
            assert_eq!(
                response.request().match_pattern(),
                pattern.map(|pattern| format!("/tools/api/v1{pattern}"))
            );
            let body: Value = read_body_json(response).await;
            assert_eq!(body["code"], code);
        }
    }

    #[test]
    fn every_reference_in_the_document_has_its_component() {
        let document = openapi_document();
        let text = document.to_string();
        let references: Vec<&str> = text.split("\"#/components/schemas/").skip(1).collect();
        assert!(!references.is_empty());
        for reference in references {
            let (name, _) = reference.split_once('"').unwrap();
            assert!(
                document["components"]["schemas"][name].is_object(),
                "{name}"
            );
        }
    }

    #[test]
    fn every_variable_of_a_path_is_documented() {
        for (path, operations) in openapi_document()["paths"].as_object().unwrap() {
            for (method, operation) in operations.as_object().unwrap() {
                let parameters = operation["parameters"].as_array().into_iter().flatten();
                let in_path = parameters.filter(|parameter| parameter["in"] == "path");
                assert_eq!(
                    in_path.count(),
                    path.matches('{').count(),
                    "{method} {path}"
                );
            }
        }
    }
}
