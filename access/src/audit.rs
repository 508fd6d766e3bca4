//! Who did what: a JSON line on stdout for every action, and a Kubernetes Event on what it touched.

use std::io::Write;
use std::net::IpAddr;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use serde::Serialize;
use serde_json::{Map, Value};
use stepshell_crds::{short_hash, whole_seconds};
use tokio_util::task::TaskTracker;

use crate::{Connection, Identity, within_deadline};

/// Events never hold up an action. Beyond this many on their way the API server is in trouble, and the line has to do.
const MAX_PENDING_EVENTS: usize = 1024;
const MAX_EVENT_MESSAGE_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, Serialize)]
pub enum Action {
    #[serde(rename = "auth.login")]
    Login,
    #[serde(rename = "auth.refuse")]
    LoginRefused,
    #[serde(rename = "auth.logout")]
    Logout,
    #[serde(rename = "request.create")]
    RequestCreated,
    #[serde(rename = "exec.start")]
    ExecStarted,
    #[serde(rename = "exec.end")]
    ExecEnded,
    #[serde(rename = "debug.attach")]
    DebugContainerAttached,
    #[serde(rename = "argo.debug.submit")]
    DebugRunSubmitted,
    #[serde(rename = "argo.release")]
    StepReleased,
}

/// Every line has these fields, empty where one does not apply.
#[derive(Clone, Debug, Default, Serialize)]
pub struct AuditEntry {
    pub user: String,
    pub groups: Vec<String>,
    /// The name of our object that asked for this or, for a login and logout, the login's id.
    pub session: String,
    pub namespace: String,
    pub pod: String,
    pub container: String,
    pub command: Vec<String>,
    pub remote_addr: Option<IpAddr>,
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl AuditEntry {
    pub fn by(identity: &Identity) -> Self {
        Self {
            user: identity.user().to_owned(),
            groups: identity.groups().to_vec(),
            ..Default::default()
        }
    }

    pub fn with(mut self, field: &str, value: impl Serialize) -> Self {
        self.details
            .insert(field.to_owned(), serde_json::json!(value));
        self
    }
}

#[derive(Clone)]
pub struct Auditor {
    /// Our own account; none when Events are switched off.
    event_writer: Option<Client>,
    pending: TaskTracker,
}

impl Auditor {
    pub fn new(connection: &Connection, writes_events: bool) -> Self {
        Self {
            event_writer: writes_events.then(|| connection.own_account()),
            pending: TaskTracker::new(),
        }
    }

    /// No log level silences it.
    pub fn record(&self, action: Action, entry: &AuditEntry) {
        #[derive(Serialize)]
        struct Line<'a> {
            time: Timestamp,
            level: &'static str,
            msg: Action,
            #[serde(flatten)]
            entry: &'a AuditEntry,
        }
        let line = serde_json::to_string(&Line {
            time: Timestamp::now(),
            level: "INFO",
            msg: action,
            entry,
        });
        if let Err(error) = line
            .map_err(Into::into)
            .and_then(|line| writeln!(std::io::stdout().lock(), "{line}"))
        {
            tracing::error!(%error, "cannot write an audit line");
        }
    }

    /// Also tells `kubectl describe`. `deed` follows the user's name; more people read Events than may read commands.
    pub fn record_on(
        &self,
        subject: ObjectReference,
        action: Action,
        entry: &AuditEntry,
        deed: &str,
    ) {
        self.record(action, entry);
        let Some(client) = self.event_writer.clone() else {
            return;
        };
        if self.pending.len() >= MAX_PENDING_EVENTS {
            return tracing::warn!(
                session = entry.session,
                "dropping an Event: too many are on their way"
            );
        }
        let (events, event) = (
            Api::<Event>::namespaced(client, &entry.namespace),
            event(subject, action, entry, deed),
        );
        self.pending.spawn(async move {
            if let Err(error) = within_deadline(events.create(&PostParams::default(), &event)).await
                && !error.is_conflict()
            {
                tracing::warn!(%error, "cannot create an Event");
            }
        });
    }

    /// Waits for the Events that are on their way.
    pub async fn flush(&self) {
        self.pending.close();
        self.pending.wait().await;
    }
}

/// Made directly: the stock recorder would merge two people's shells on one pod into the first person's Event.
fn event(subject: ObjectReference, action: Action, entry: &AuditEntry, deed: &str) -> Event {
    let reason = match action {
        Action::DebugContainerAttached => "StepshellDebugContainer",
        Action::DebugRunSubmitted => "StepshellDebugRun",
        Action::StepReleased => "StepshellRelease",
        _ => "StepshellExec",
    };
    let mut message = format!("{} {deed} ({})", entry.user, entry.session);
    // The name comes from the content, so that a retried action gives one Event.
    let name = format!(
        "stepshell.{}",
        short_hash(format!("{:?} {message}", subject.uid).as_bytes(), 20)
    );
    message.truncate(message.floor_char_boundary(MAX_EVENT_MESSAGE_BYTES));
    let now = whole_seconds(Timestamp::now());
    Event {
        metadata: ObjectMeta {
            name: Some(name),
            ..Default::default()
        },
        involved_object: subject,
        type_: Some("Normal".to_owned()),
        reason: Some(reason.to_owned()),
        message: Some(message),
        source: Some(EventSource {
            component: Some("stepshell".to_owned()),
            host: None,
        }),
        count: Some(1),
        first_timestamp: Some(now.clone()),
        last_timestamp: Some(now),
        ..Default::default()
    }
}
