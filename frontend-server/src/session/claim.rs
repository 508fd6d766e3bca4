//! The web server's part of a ShellSession's status: the claim, the heartbeat and the close.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{ListParams, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use stepshell_access::{ApiError, within_deadline};
use stepshell_crds::{
    Connection, HEARTBEAT_INTERVAL, MAX_CLOSE_MESSAGE_CHARS, RequestStatus, ShellSession,
    whole_seconds,
};

use super::ending::Ending;
use super::traffic::Traffic;
use crate::auth::Login;
use crate::error::HttpError;
use crate::requests::LOGIN_LABEL;

/// These outlast a restart of the API server. After them the heartbeat's lapse ends the session.
const CLOSE_ATTEMPTS: u32 = 15;
const CLOSE_RETRY_DELAY: Duration = Duration::from_secs(3);

pub(super) const LOGGED_OUT: &str = "you logged out";

/// The one write that the web server makes as itself.
pub(crate) struct Claims {
    own_account: Client,
    /// This replica's sealed address.
    holder: Option<String>,
}

#[derive(Clone)]
pub(super) struct Claim {
    sessions: Api<ShellSession>,
    name: String,
    uid: Option<String>,
}

impl Claims {
    pub fn new(own_account: Client, holder: Option<String>) -> Self {
        Self {
            own_account,
            holder,
        }
    }

    /// Of all who try, on any replica, one succeeds.
    pub(super) async fn claim(
        &self,
        session: &ShellSession,
        login: Option<String>,
    ) -> Result<Claim, HttpError> {
        let claim = self.handle(session);
        let unclaimed = [
            json!({"op": "test", "path": "/status/phase", "value": "Ready"}),
            json!({"op": "test", "path": "/status/connection", "value": null}),
            json!({"op": "add", "path": "/status/connection", "value": Connection { holder: self.holder.clone(), login, ..Connection::opened_at(now()) }}),
        ];
        claim
            .write(&unclaimed)
            .await
            .map_err(|error| match error.code {
                422 => HttpError::new(
                    409,
                    format!("ShellSession {} has been used; open a new one", claim.name),
                ),
                _ => error.into(),
            })?;
        Ok(claim)
    }

    /// Marks a login's sessions as closed. Whichever replica holds one sees that, and an unclaimed one cannot be claimed.
    pub async fn log_out(&self, login: &Login) -> Result<(), ApiError> {
        for session in within_deadline(
            Api::<ShellSession>::all(self.own_account.clone()).list(&ListParams::default()),
        )
        .await?
        {
            let connection = session
                .status
                .as_ref()
                .and_then(|status| status.connection.clone());
            // Anyone can set a label.
            let is_theirs = session
                .spec
                .requester
                .as_ref()
                .is_some_and(|requester| requester.user == login.user);
            let opened_by = connection
                .as_ref()
                .map_or(session.labels().get(LOGIN_LABEL), |connection| {
                    connection.login.as_ref()
                });
            if is_theirs
                && opened_by == Some(&login.id)
                && session
                    .status
                    .as_ref()
                    .is_none_or(|status| !status.is_final())
            {
                let closed = Connection {
                    closed_at: Some(now()),
                    logged_out: true,
                    message: Some(LOGGED_OUT.to_owned()),
                    ..connection.unwrap_or(Connection::opened_at(now()))
                };
                let (claim, patch) = (
                    self.handle(&session),
                    Patch::Merge(json!({"status": {"connection": closed}})),
                );
                match within_deadline(claim.sessions.patch_status(
                    &claim.name,
                    &PatchParams::default(),
                    &patch,
                ))
                .await
                {
                    Err(error) if !error.is_not_found() => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn handle(&self, session: &ShellSession) -> Claim {
        let sessions = Api::namespaced(
            self.own_account.clone(),
            &session.namespace().unwrap_or_default(),
        );
        Claim {
            sessions,
            name: session.name_any(),
            uid: session.uid(),
        }
    }
}

impl Claim {
    /// The shared watch reports a deletion at once; this finds one that the watch missed while it was down.
    pub async fn keep_until_deleted(&self, traffic: &Traffic) {
        loop {
            tokio::time::sleep(HEARTBEAT_INTERVAL).await;
            match self.report(traffic, []).await {
                Err(error) if matches!(error.code, 404 | 422) => return,
                Err(error) => {
                    tracing::warn!(session = self.name, %error, "cannot renew a session's heartbeat")
                }
                Ok(()) => {}
            }
        }
    }

    pub async fn close(self, traffic: Traffic, ending: Ending) {
        let message: String = ending
            .describe()
            .chars()
            .take(MAX_CLOSE_MESSAGE_CHARS)
            .collect();
        let ending = [
            ("closedAt", json!(now())),
            ("message", json!(message)),
            ("exitCode", json!(ending.exit_code)),
        ];
        for _ in 0..CLOSE_ATTEMPTS {
            match self.report(&traffic, ending.clone()).await {
                Ok(())
                | Err(ApiError {
                    code: 404 | 422, ..
                }) => return,
                Err(error) => {
                    tracing::warn!(session = self.name, %error, "cannot record a session's end")
                }
            }
            tokio::time::sleep(CLOSE_RETRY_DELAY).await;
        }
    }

    /// Field by field, so that a heartbeat cannot undo a logout's mark.
    async fn report(
        &self,
        traffic: &Traffic,
        more: impl IntoIterator<Item = (&str, Value)>,
    ) -> Result<(), ApiError> {
        let fields = [
            ("heartbeatAt", json!(now())),
            ("bytesIn", json!(traffic.bytes_in())),
            ("bytesOut", json!(traffic.bytes_out())),
        ]
        .into_iter()
        .chain(more);
        let set = |(field, value)| json!({"op": "add", "path": format!("/status/connection/{field}"), "value": value});
        self.write(&Vec::from_iter(
            fields.filter(|(_, value)| !value.is_null()).map(set),
        ))
        .await
    }

    async fn write(&self, operations: &[Value]) -> Result<(), ApiError> {
        let same_object = json!({"op": "test", "path": "/metadata/uid", "value": self.uid});
        let operations = serde_json::from_value([&[same_object], operations].concat().into())
            .map_err(kube::Error::SerdeError)?;
        within_deadline(self.sessions.patch_status(
            &self.name,
            &PatchParams::default(),
            &Patch::<()>::Json(operations),
        ))
        .await
        .map(drop)
    }
}

fn now() -> Time {
    whole_seconds(Timestamp::now())
}
