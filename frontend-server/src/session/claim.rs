//! The web server's part of a ShellSession's status, `status.connection`: the claim, the heartbeat and the close.
//!
//! These are the only writes to our resources that the web server makes as itself.

use std::time::Duration;

use jiff::Timestamp;
use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, TestOperation};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{ListParams, Patch, PatchParams};
use kube::core::DeserializeGuard;
use kube::{Api, Client, ResourceExt};
use serde::Serialize;
use serde_json::{Value, json};
use stepshell_access::{ApiError, within_deadline};
use stepshell_client::Interruption;
use stepshell_crds::{
    Connection, HEARTBEAT_INTERVAL, MAX_CLOSE_MESSAGE_CHARS, RequestStatus, ShellSession,
    ShellSessionPhase, whole_seconds,
};

use super::ending::Ending;
use super::traffic::Traffic;
use crate::auth::Login;
use crate::caller::LOGIN_LABEL;
use crate::error::HttpError;

/// These outlast a restart of the API server. After them the heartbeat's lapse ends the session.
const CLOSE_ATTEMPTS: u32 = 15;
const CLOSE_RETRY_DELAY: Duration = Duration::from_secs(3);
/// A logout reads all sessions, since one that was made with kubectl has no label to find it by.
const LOGOUT_PAGE_SIZE: u32 = 250;
const MAX_LOGOUT_PAGES: u32 = 400;
/// The API server's status code for a JSON patch whose test fails.
const TEST_FAILED: u16 = 422;

/// Claims sessions for this replica, and closes those of a login that has ended.
pub(crate) struct Claims {
    own_account: Client,
    /// This replica's sealed address.
    holder: Option<String>,
}

impl Claims {
    pub fn new(own_account: Client, holder: Option<String>) -> Self {
        Self {
            own_account,
            holder,
        }
    }

    /// Marks a Ready session as served by this replica. Of all who try, on any replica, one succeeds.
    pub(super) async fn claim(
        &self,
        session: &ShellSession,
        login_id: Option<String>,
    ) -> Result<Claim, HttpError> {
        let claim = Claim {
            sessions: self.sessions_beside(session),
            name: session.name_any(),
            uid: session.uid(),
        };
        let connection = Connection {
            holder: self.holder.clone(),
            login: login_id,
            ..Connection::opened_at(now())
        };
        let operations = vec![
            require(["status", "phase"], ShellSessionPhase::Ready),
            require(["status", "connection"], Value::Null),
            set(["status", "connection"], connection),
        ];
        match claim.patch(operations).await {
            Ok(()) => Ok(claim),
            Err(error) if error.code == TEST_FAILED => {
                let message = format!("ShellSession {} has been used; open a new one", claim.name);
                Err(HttpError::new(409, message))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Marks a login's sessions as closed. Whichever replica holds one sees that, and an unclaimed one cannot be claimed.
    pub async fn log_out(&self, login: &Login) -> Result<(), ApiError> {
        let everywhere = Api::<DeserializeGuard<ShellSession>>::all(self.own_account.clone());
        let mut params = ListParams::default().limit(LOGOUT_PAGE_SIZE);
        for _ in 0..MAX_LOGOUT_PAGES {
            let page = within_deadline(everywhere.list(&params)).await?;
            // One that does not parse was never opened, and must not keep the others open.
            for session in page.items.into_iter().filter_map(|item| item.0.ok()) {
                let is_over = session.status.as_ref().is_some_and(RequestStatus::is_final);
                if !is_over && belongs_to(&session, login) {
                    self.mark_logged_out(&session).await?;
                }
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(());
            }
        }
        let limit = LOGOUT_PAGE_SIZE * MAX_LOGOUT_PAGES;
        let message = format!("the cluster has over {limit} ShellSessions; delete finished ones");
        Err(ApiError::new(507, message))
    }

    async fn mark_logged_out(&self, session: &ShellSession) -> Result<(), ApiError> {
        let mut connection = match connection_of(session) {
            Some(connection) => connection.clone(),
            None => Connection::opened_at(now()),
        };
        connection.closed_at = Some(now());
        connection.logged_out = true;
        connection.message = Some(Interruption::LoggedOut.to_string());

        let patch = Patch::Merge(json!({"status": {"connection": connection}}));
        let sessions = self.sessions_beside(session);
        let name = session.name_any();
        match within_deadline(sessions.patch_status(&name, &PatchParams::default(), &patch)).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    fn sessions_beside(&self, session: &ShellSession) -> Api<ShellSession> {
        let namespace = session.namespace().unwrap_or_default();
        Api::namespaced(self.own_account.clone(), &namespace)
    }
}

/// Whether `login` claimed the session or, if nobody has yet, asked for it.
fn belongs_to(session: &ShellSession, login: &Login) -> bool {
    let login_id = match connection_of(session) {
        Some(connection) => connection.login.as_ref(),
        None => session.labels().get(LOGIN_LABEL),
    };
    // Anyone can set a label, so the requester has to match too.
    let requester = session.spec.requester.as_ref();
    login_id == Some(&login.id) && requester.is_some_and(|requester| requester.user == login.user)
}

fn connection_of(session: &ShellSession) -> Option<&Connection> {
    session.status.as_ref()?.connection.as_ref()
}

/// This replica's hold on one session.
#[derive(Clone)]
pub(super) struct Claim {
    sessions: Api<ShellSession>,
    name: String,
    uid: Option<String>,
}

impl Claim {
    /// Renews the heartbeat, and completes if the session turns out to be gone.
    ///
    /// The shared watch reports a deletion at once; this finds one that the watch missed while it was down.
    pub async fn keep_until_deleted(&self, traffic: &Traffic) {
        loop {
            tokio::time::sleep(HEARTBEAT_INTERVAL).await;
            match self.patch(heartbeat(traffic)).await {
                Ok(()) => {}
                Err(error) if is_gone(&error) => return,
                Err(error) => {
                    tracing::warn!(session = self.name, %error, "cannot renew a session's heartbeat");
                }
            }
        }
    }

    /// Records the session's end in its status.
    pub async fn close(self, traffic: Traffic, ending: Ending) {
        let message: String = ending
            .describe()
            .chars()
            .take(MAX_CLOSE_MESSAGE_CHARS)
            .collect();
        let mut closing = vec![
            set_in_connection("closedAt", now()),
            set_in_connection("message", message),
        ];
        if let Some(exit_code) = ending.exit_code {
            closing.push(set_in_connection("exitCode", exit_code));
        }
        for _ in 0..CLOSE_ATTEMPTS {
            let mut operations = heartbeat(&traffic);
            operations.extend(closing.clone());
            match self.patch(operations).await {
                Ok(()) => return,
                Err(error) if is_gone(&error) => return,
                Err(error) => {
                    tracing::warn!(session = self.name, %error, "cannot record a session's end");
                }
            }
            tokio::time::sleep(CLOSE_RETRY_DELAY).await;
        }
    }

    /// Patches the session's status, unless another session has taken its name.
    async fn patch(&self, mut operations: Vec<PatchOperation>) -> Result<(), ApiError> {
        operations.insert(0, require(["metadata", "uid"], &self.uid));
        let patch = Patch::<()>::Json(json_patch::Patch(operations));
        let params = PatchParams::default();
        within_deadline(self.sessions.patch_status(&self.name, &params, &patch)).await?;
        Ok(())
    }
}

/// Whether a patch failed because the session was deleted, or replaced by another of its name.
fn is_gone(error: &ApiError) -> bool {
    error.is_not_found() || error.code == TEST_FAILED
}

/// Sets the heartbeat and the byte counts field by field, so that a heartbeat cannot undo a logout's mark.
fn heartbeat(traffic: &Traffic) -> Vec<PatchOperation> {
    vec![
        set_in_connection("heartbeatAt", now()),
        set_in_connection("bytesIn", traffic.bytes_in()),
        set_in_connection("bytesOut", traffic.bytes_out()),
    ]
}

fn set_in_connection(field: &str, value: impl Serialize) -> PatchOperation {
    set(["status", "connection", field], value)
}

fn set<'a>(path: impl IntoIterator<Item = &'a str>, value: impl Serialize) -> PatchOperation {
    PatchOperation::Add(AddOperation {
        path: PointerBuf::from_tokens(path),
        value: json!(value),
    })
}

fn require<'a>(path: impl IntoIterator<Item = &'a str>, value: impl Serialize) -> PatchOperation {
    PatchOperation::Test(TestOperation {
        path: PointerBuf::from_tokens(path),
        value: json!(value),
    })
}

fn now() -> Time {
    whole_seconds(Timestamp::now())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_belongs_to_the_login_that_claimed_it_or_else_asked_for_it() {
        let login = Login {
            id: "mine".into(),
            user: "alice".into(),
            groups: Vec::new(),
            email: None,
            issued_at: Timestamp::UNIX_EPOCH,
            expires_at: Timestamp::UNIX_EPOCH,
            groups_withheld: false,
        };
        for (user, label, claimed_by, expected) in [
            ("alice", "mine", None, true),
            ("alice", "other", None, false),
            ("alice", "other", Some("mine"), true),
            ("alice", "mine", Some("other"), false),
            ("bob", "mine", None, false),
        ] {
            let connection = claimed_by.map(|id| Connection {
                login: Some(id.to_owned()),
                ..Connection::opened_at(now())
            });
            let session = serde_json::from_value(json!({
                "metadata": {"labels": {LOGIN_LABEL: label}},
                "spec": {"podRef": {"name": "p"}, "requester": {"user": user}},
                "status": {"connection": connection},
            }));
            let belongs = belongs_to(&session.unwrap(), &login);
            assert_eq!(belongs, expected, "{user} {label} {claimed_by:?}");
        }
    }
}
