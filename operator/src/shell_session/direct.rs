//! The audit lines of Direct sessions, whose bytes never pass through stepshell.

use std::collections::HashMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::Resource;
use parking_lot::Mutex;
use stepshell_access::{Action, AuditEntry, Auditor};
use stepshell_crds::{ShellSession, ShellSessionStatus};

use crate::scope::Scope;

pub(super) struct DirectSessions {
    auditor: Auditor,
    /// By the session's UID.
    open: Mutex<HashMap<String, OpenSession>>,
}

/// What a session's last audit line is made from, since a deleted object is never reconciled.
struct OpenSession {
    entry: AuditEntry,
    began: Timestamp,
}

impl DirectSessions {
    pub fn new(auditor: Auditor) -> Self {
        Self {
            auditor,
            open: Mutex::default(),
        }
    }

    /// Writes a session's first audit line, unless an earlier reconcile has.
    pub fn start(
        &self,
        session: &ShellSession,
        status: &ShellSessionStatus,
        pod: &Pod,
        scope: &Scope,
    ) {
        let open = OpenSession::new(session, status, scope);
        let entry = open.entry.clone();
        let earlier = self.open.lock().insert(scope.uid.clone(), open);
        if earlier.is_none() {
            let summary = format!("opened a session in container {}", entry.container);
            self.auditor
                .record_on(pod.object_ref(&()), Action::ExecStarted, &entry, &summary);
        }
    }

    /// Takes on a session that has already started, so that its end gets an audit line.
    pub fn adopt(&self, session: &ShellSession, status: &ShellSessionStatus, scope: &Scope) {
        let open = OpenSession::new(session, status, scope);
        self.open.lock().insert(scope.uid.clone(), open);
    }

    /// Writes the last audit line of each session whose UID `keep` turns down, and forgets it.
    pub fn end_all_but(&self, keep: impl Fn(&str) -> bool) {
        let mut open = self.open.lock();
        for (_uid, ended) in open.extract_if(|uid, _| !keep(uid)) {
            let duration = Timestamp::now().duration_since(ended.began);
            let entry = ended.entry.with("duration", duration.as_secs());
            self.auditor.record(Action::ExecEnded, &entry);
        }
    }
}

impl OpenSession {
    fn new(session: &ShellSession, status: &ShellSessionStatus, scope: &Scope) -> Self {
        let container = status.container.as_deref().unwrap_or_default();
        let entry = AuditEntry {
            command: session.spec.command.clone(),
            ..scope.audit_of(&session.spec.pod_ref.name, container)
        };
        Self {
            entry: entry.with("client", "Direct"),
            began: scope.created,
        }
    }
}
