//! How many previews and event streams one user may have on this replica. Past that they get a 429.

use stepshell_access::{Allowance, Identity, JobError, Share, Workers};

use crate::error::HttpError;

/// A page asks for one for each failed step that it shows.
const MAX_PREVIEWS: usize = 16;
/// A visible page has one, which holds up to three watches on the API server.
const MAX_STREAMS: usize = 32;

pub(crate) struct UserLimits {
    previews: Workers,
    streams: Allowance,
}

impl UserLimits {
    pub fn new() -> Self {
        Self {
            previews: Workers::new(MAX_PREVIEWS),
            streams: Allowance::new(MAX_STREAMS),
        }
    }

    /// Makes a preview off the threads that serve requests and terminals.
    pub async fn run_preview<T: Send + 'static>(
        &self,
        user: &Identity,
        preview: impl AsyncFnOnce() -> Result<T, HttpError> + Send + 'static,
    ) -> Result<T, HttpError> {
        match self.previews.run(user.user(), preview).await {
            Ok(answer) => answer,
            Err(JobError::TooMany) => Err(HttpError::new(
                429,
                format!(
                    "you have {MAX_PREVIEWS} previews under way, which is the limit; wait for them"
                ),
            )),
            Err(JobError::Lost(cause)) => {
                Err(HttpError::new(500, format!("the preview failed: {cause}")))
            }
        }
    }

    /// Counts one more event stream of a user, until the share is dropped.
    pub async fn admit_stream(&self, user: &Identity) -> Result<Share, HttpError> {
        self.streams.take(user.user()).await.ok_or_else(|| {
            let message =
                format!("you have {MAX_STREAMS} event streams open, which is the limit; close one");
            HttpError::new(429, message)
        })
    }
}
