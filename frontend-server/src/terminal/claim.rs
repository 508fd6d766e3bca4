//! The web server's part of a ShellSession's status: the claim, the heartbeat and the close.

use jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use stepshell_access::{ApiError, within_deadline};
use stepshell_crds::{Connection, HEARTBEAT_INTERVAL, MAX_CLOSE_MESSAGE_CHARS, ShellSession, whole_seconds};

use super::bridge::Traffic;
use crate::error::HttpError;

/// The one write that the web server makes as itself.
pub(crate) struct Claims {
    own_account: Client,
}

pub(super) struct Claim {
    sessions: Api<ShellSession>,
    name: String,
    uid: Option<String>,
    connection: Connection,
}

impl Claims {
    pub fn new(own_account: Client) -> Self {
        Self { own_account }
    }

    /// Of all who try, on any replica, one succeeds.
    pub(super) async fn claim(&self, session: &ShellSession) -> Result<Claim, HttpError> {
        let now = whole_seconds(Timestamp::now());
        let claim = Claim {
            sessions: Api::namespaced(self.own_account.clone(), &session.namespace().unwrap_or_default()),
            name: session.name_any(),
            uid: session.uid(),
            connection: Connection {
                claimed_at: now.clone(),
                heartbeat_at: now,
                closed_at: None,
                message: None,
                exit_code: None,
                bytes_in: 0,
                bytes_out: 0,
            },
        };
        let unclaimed = [
            json!({"op": "test", "path": "/status/phase", "value": "Ready"}),
            json!({"op": "test", "path": "/status/connection", "value": null}),
        ];
        claim.write(&unclaimed).await.map_err(|error| match error.code {
            422 => HttpError::new(409, format!("ShellSession {} has been used; open a new one", claim.name)),
            _ => error.into(),
        })?;
        Ok(claim)
    }
}

impl Claim {
    /// The shared watch reports a deletion at once; this finds one that the watch missed while it was down.
    pub async fn keep_until_deleted(&mut self, traffic: &Traffic) {
        loop {
            tokio::time::sleep(HEARTBEAT_INTERVAL).await;
            match self.report(traffic).await {
                Err(error) if matches!(error.code, 404 | 422) => return,
                Err(error) => tracing::warn!(session = self.name, %error, "cannot renew a session's heartbeat"),
                Ok(()) => {}
            }
        }
    }

    pub async fn close(mut self, traffic: &Traffic, message: &str, exit_code: Option<i32>) {
        self.connection.closed_at = Some(whole_seconds(Timestamp::now()));
        self.connection.message = Some(message.chars().take(MAX_CLOSE_MESSAGE_CHARS).collect());
        self.connection.exit_code = exit_code;
        if let Err(error) = self.report(traffic).await
            && !error.is_not_found()
        {
            tracing::warn!(session = self.name, %error, "cannot record a session's end; its heartbeat will lapse");
        }
    }

    async fn report(&mut self, traffic: &Traffic) -> Result<(), ApiError> {
        self.connection.heartbeat_at = whole_seconds(Timestamp::now());
        (self.connection.bytes_in, self.connection.bytes_out) = traffic.totals();
        self.write(&[]).await
    }

    async fn write(&self, tests: &[Value]) -> Result<(), ApiError> {
        let same_object = json!({"op": "test", "path": "/metadata/uid", "value": self.uid});
        let set = json!({"op": "add", "path": "/status/connection", "value": self.connection});
        let operations =
            serde_json::from_value([&[same_object], tests, &[set]].concat().into()).map_err(kube::Error::SerdeError)?;
        within_deadline(self.sessions.patch_status(&self.name, &PatchParams::default(), &Patch::<()>::Json(operations)))
            .await
            .map(drop)
    }
}
