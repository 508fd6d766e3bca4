//! What every request must pass, and what every response carries, so that other sites cannot use a browser against us.

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::Method;
use actix_web::http::header::{self, HeaderMap};
use actix_web::middleware::{DefaultHeaders, Next};
use actix_web::web;

use crate::Settings;
use crate::app::App;
use crate::error::HttpError;

/// xterm.js writes style elements and takes no nonce.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; \
     connect-src 'self'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'";

pub(crate) fn security_headers() -> DefaultHeaders {
    DefaultHeaders::new()
        .add((header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY))
        .add((header::X_FRAME_OPTIONS, "DENY"))
        .add((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .add((header::REFERRER_POLICY, "no-referrer"))
        .add((header::CROSS_ORIGIN_OPENER_POLICY, "same-origin"))
        .add((header::CACHE_CONTROL, "no-store"))
}

pub(crate) async fn check(
    app: web::Data<App>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    match admit(&app.settings, request.method(), request.headers()) {
        Ok(()) => next.call(request).await,
        Err(refusal) => Ok(request.error_response(refusal)),
    }
}

fn admit(settings: &Settings, method: &Method, headers: &HeaderMap) -> Result<(), HttpError> {
    let value = |name: &str| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    };
    // With no login, a site that points its own name at this address would otherwise be same-origin with us.
    let host = without_port(value("host"));
    if !settings.allowed_hosts.is_empty()
        && !settings
            .allowed_hosts
            .iter()
            .any(|allowed| allowed.eq_ignore_ascii_case(host))
    {
        return Err(HttpError::new(
            403,
            format!(
                "this server does not answer to that host name; open {}",
                settings.site.base_url()
            ),
        ));
    }
    if !matches!(*method, Method::GET | Method::HEAD) && value("x-stepshell") != "1" {
        return Err(HttpError::new(
            403,
            "a request that changes something needs the header X-Stepshell: 1",
        ));
    }
    let origin = settings.site.origin();
    if value("upgrade").to_ascii_lowercase().contains("websocket") && value("origin") != origin {
        return Err(HttpError::new(
            403,
            format!("a WebSocket needs the header Origin: {origin}"),
        ));
    }
    Ok(())
}

fn without_port(authority: &str) -> &str {
    authority
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(authority, |(host, _)| host)
}
