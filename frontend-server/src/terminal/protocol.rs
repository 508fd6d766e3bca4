//! The socket's text frames and close codes. Binary frames are the terminal's bytes, untouched.

use std::time::Duration;

use actix_ws::{CloseCode, CloseReason, Session};
use serde::{Deserialize, Serialize};

use crate::session::Ending;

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

/// A close frame's reason holds 123 bytes, less than most refusals, so the words go in a frame before it.
pub(super) async fn announce(ending: Ending, mut socket: Session) {
    let farewell = async move {
        ServerMessage::Exit { code: ending.exit_code.unwrap_or(-1), error: &ending.error, reason: ending.reason }
            .send(&mut socket)
            .await?;
        socket.close(Some(CloseReason::from(CloseCode::from(ending.close_code)))).await
    };
    tokio::time::timeout(FAREWELL_DEADLINE, farewell).await.ok();
}
