//! Failed calls, in the API server's own words.

use std::error::Error as _;
use std::time::Duration;

/// Ordinary calls take milliseconds; this only has to outlast a slow admission webhook.
const CALL_DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// An HTTP status code.
    pub code: u16,
    pub message: String,
}

impl ApiError {
    pub fn new(code: u16, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code == 404
    }

    /// Of a call that creates something, where 404 can also mean that the kind is not installed.
    pub fn is_missing_namespace(&self) -> bool {
        self.is_not_found() && self.message.starts_with("namespaces")
    }

    pub fn is_conflict(&self) -> bool {
        self.code == 409
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            // A browser presents no credentials to the API server, so this is not about its login.
            kube::Error::Api(status) if status.code == 401 => Self::new(
                502,
                "the Kubernetes API server does not accept the credentials that this stepshell process has; renew them",
            ),
            kube::Error::Api(status) => Self::new(status.code, status.message),
            kube::Error::BuildRequest(error) => Self::new(400, error.to_string()),
            other => {
                let root_cause =
                    std::iter::successors(other.source(), |cause| (*cause).source()).last();
                let cause = root_cause.map_or_else(|| other.to_string(), ToString::to_string);
                Self::new(
                    502,
                    format!("the call to the Kubernetes API server failed: {cause}"),
                )
            }
        }
    }
}

/// The client has no read timeout, as that would cut idle terminals. Every other call goes through here.
pub async fn within_deadline<T>(
    call: impl Future<Output = kube::Result<T>>,
) -> Result<T, ApiError> {
    match tokio::time::timeout(CALL_DEADLINE, call).await {
        Ok(result) => Ok(result?),
        Err(_) => Err(ApiError::new(
            504,
            format!("the Kubernetes API server did not answer within {CALL_DEADLINE:?}"),
        )),
    }
}
