//! Serving the embedded page.

use actix_web::http::{Method, header};
use actix_web::{HttpRequest, HttpResponse, web};

use crate::app::App;
use crate::error::HttpError;

pub(crate) async fn serve(
    request: HttpRequest,
    app: web::Data<App>,
) -> Result<HttpResponse, HttpError> {
    let prefix = app.settings.site.path_prefix();
    let path = request
        .path()
        .strip_prefix(prefix)
        .unwrap_or_default()
        .trim_start_matches('/');
    let not_found = || HttpError::no_route(&request);
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        return Err(not_found());
    }
    let accepts = |name, wanted: &str| {
        request
            .headers()
            .get(name)
            .and_then(|value| value.to_str().ok())
            .is_some_and(|list| list.contains(wanted))
    };
    let takes_gzip = accepts(header::ACCEPT_ENCODING, "gzip");
    let asset = stepshell_ui::asset(path, takes_gzip);
    let is_page = path.is_empty() || path.starts_with("wf/") || path.starts_with("shell/");
    let is_mistyped_page =
        asset.is_none() && !path.starts_with("api/") && accepts(header::ACCEPT, "text/html");
    if is_page || is_mistyped_page {
        if app.auth.identify(&request).is_err() {
            return Ok(crate::auth::redirect_to_login(&app, &request));
        }
        let mut response = if is_page {
            HttpResponse::Ok()
        } else {
            HttpResponse::NotFound()
        };
        return Ok(response
            .content_type("text/html; charset=utf-8")
            .body(stepshell_ui::page(prefix)));
    }
    let asset = asset.ok_or_else(not_found)?;
    let mut response = HttpResponse::Ok();
    // Each file's name holds a hash of its content.
    response
        .content_type(asset.content_type)
        .insert_header((header::CACHE_CONTROL, "public, max-age=31536000, immutable"));
    response.insert_header((header::VARY, "Accept-Encoding"));
    if takes_gzip {
        response.insert_header((header::CONTENT_ENCODING, "gzip"));
    }
    Ok(response.body(asset.bytes))
}
