//! The socket's text frames and close codes. Binary frames are the terminal's bytes, untouched.

use std::time::Duration;

use actix_ws::{CloseCode, CloseReason, Session};
use serde::{Deserialize, Serialize};
use stepshell_access::Outcome;

use crate::error::HttpError;

const NORMAL: u16 = 1000;
const EXEC_ERROR: u16 = 4500;
/// The last frames queue behind output, and a client that reads nothing must not hold its task forever.
const FAREWELL_DEADLINE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(super) enum ClientMessage {
    Resize {
        cols: u16,
        rows: u16,
    },
    /// From a newer client.
    #[serde(other)]
    Unknown,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(super) enum ServerMessage<'a> {
    Ready {
        session: &'a str,
    },
    Exit {
        /// -1 when the command did not end by itself.
        code: i32,
        error: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'a str>,
    },
}

impl ServerMessage<'_> {
    pub async fn send(&self, socket: &mut Session) -> Result<(), actix_ws::Closed> {
        socket.text(serde_json::json!(self).to_string()).await
    }
}

/// How a terminal ended.
pub(super) struct Ending {
    pub exit_code: Option<i32>,
    error: String,
    reason: Option<&'static str>,
    close_code: u16,
}

impl Ending {
    pub fn left() -> Self {
        Self { close_code: NORMAL, ..Self::broken("the client disconnected") }
    }

    pub fn session_deleted() -> Self {
        HttpError::new(404, "the ShellSession was deleted").into()
    }

    pub fn broken(error: impl Into<String>) -> Self {
        Self { exit_code: None, error: error.into(), reason: None, close_code: EXEC_ERROR }
    }

    pub fn describe(&self) -> String {
        self.exit_code.map_or_else(|| self.error.clone(), |code| format!("the command exited with code {code}"))
    }

    /// A close frame's reason holds 123 bytes, less than most refusals, so the words go in a frame before it.
    pub async fn announce(self, mut socket: Session) {
        let farewell = async move {
            ServerMessage::Exit { code: self.exit_code.unwrap_or(-1), error: &self.error, reason: self.reason }
                .send(&mut socket)
                .await?;
            socket.close(Some(CloseReason::from(CloseCode::from(self.close_code)))).await
        };
        tokio::time::timeout(FAREWELL_DEADLINE, farewell).await.ok();
    }
}

impl From<HttpError> for Ending {
    fn from(refusal: HttpError) -> Self {
        let close_code = if matches!(refusal.code, 401 | 403 | 404) { 4000 + refusal.code } else { EXEC_ERROR };
        Self { close_code, ..Self::broken(refusal.error) }
    }
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Exited(code) => Self { exit_code: Some(code), close_code: NORMAL, ..Self::broken("") },
            Outcome::NoSuchProgram(message) => Self { reason: Some("NoShell"), ..Self::broken(message) },
            Outcome::Failed(message) => Self::broken(message),
            Outcome::Lost => Self::broken("the connection to the pod broke"),
        }
    }
}
