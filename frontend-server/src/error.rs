//! The API's one error shape.

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, ResponseError};
use schemars::JsonSchema;
use serde::Serialize;
use stepshell_access::ApiError;

#[derive(Clone, Debug, JsonSchema, Serialize, thiserror::Error)]
#[error("{error}")]
pub(crate) struct HttpError {
    pub error: String,
    pub code: u16,
}

impl HttpError {
    pub fn new(code: u16, message: impl Into<String>) -> Self {
        Self {
            error: message.into(),
            code,
        }
    }

    pub fn no_route(request: &HttpRequest) -> Self {
        Self::new(
            404,
            format!("there is no {} {}", request.method(), request.path()),
        )
    }
}

/// The API server's code and words pass through, so that a refusal reads as it does in kubectl.
impl From<ApiError> for HttpError {
    fn from(error: ApiError) -> Self {
        Self::new(error.code, error.message)
    }
}

impl ResponseError for HttpError {
    fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.code).unwrap_or(StatusCode::BAD_GATEWAY)
    }

    fn error_response(&self) -> HttpResponse {
        HttpResponse::build(self.status_code()).json(self)
    }
}
