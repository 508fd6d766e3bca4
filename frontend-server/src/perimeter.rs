//! What every request must pass, and what every response carries, so that other sites cannot use a browser against us.

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::Method;
use actix_web::http::header::{self, HeaderMap};
use actix_web::middleware::{DefaultHeaders, Next};
use actix_web::web;

use crate::error::HttpError;
use crate::settings::Settings;
use crate::site::Site;

/// Inline styles are allowed because xterm.js writes style elements and takes no nonce.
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

/// Middleware that refuses the requests which another site could have made a browser send.
pub(crate) async fn check(
    perimeter: web::Data<Perimeter>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    match perimeter.admit(request.method(), request.headers()) {
        Ok(()) => next.call(request).await,
        Err(refusal) => Ok(request.error_response(refusal)),
    }
}

pub(crate) struct Perimeter {
    site: Site,
    /// Empty allows all.
    allowed_hosts: Vec<String>,
}

impl Perimeter {
    pub fn new(settings: &Settings) -> Self {
        Self {
            site: settings.site.clone(),
            allowed_hosts: settings.allowed_hosts.clone(),
        }
    }

    fn admit(&self, method: &Method, headers: &HeaderMap) -> Result<(), HttpError> {
        // With no login, a site that points its own name at this address would otherwise be same-origin with us.
        if !self.allows_host(without_port(header_text(headers, "host"))) {
            let base_url = self.site.base_url();
            let message = format!("this server does not answer to that host name; open {base_url}");
            return Err(HttpError::new(403, message));
        }

        let only_reads = matches!(*method, Method::GET | Method::HEAD);
        if !only_reads && header_text(headers, "x-stepshell") != "1" {
            let message = "a request that changes something needs the header X-Stepshell: 1";
            return Err(HttpError::new(403, message));
        }

        let upgrade = header_text(headers, "upgrade").to_ascii_lowercase();
        let origin = self.site.origin();
        if upgrade.contains("websocket") && header_text(headers, "origin") != origin {
            let message = format!("a WebSocket needs the header Origin: {origin}");
            return Err(HttpError::new(403, message));
        }
        Ok(())
    }

    fn allows_host(&self, host: &str) -> bool {
        let is_this_host = |allowed: &String| allowed.eq_ignore_ascii_case(host);
        self.allowed_hosts.is_empty() || self.allowed_hosts.iter().any(is_this_host)
    }
}

/// Gives a header's value, or nothing if it is missing or is not text.
pub(crate) fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    match headers.get(name) {
        Some(value) => value.to_str().unwrap_or_default(),
        None => "",
    }
}

fn without_port(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => authority,
    }
}
