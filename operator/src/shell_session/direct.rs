//! The audit lines of sessions whose bytes never pass through stepshell.

use std::collections::HashMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::Resource;
use parking_lot::Mutex;
use stepshell_access::{Action, AuditEntry, Auditor};
use stepshell_crds::{ShellSession, ShellSessionPhase, ShellSessionStatus};

use crate::turn::Turn;

pub(super) struct DirectSessions {
    auditor: Auditor,
    /// By UID, with when each began. A deleted object is never reconciled, so its last line is made from this.
    open: Mutex<HashMap<String, (AuditEntry, Timestamp)>>,
}

impl DirectSessions {
    pub fn new(auditor: Auditor) -> Self {
        Self {
            auditor,
            open: Mutex::default(),
        }
    }

    pub fn start(
        &self,
        session: &ShellSession,
        status: &mut ShellSessionStatus,
        pod: &Pod,
        turn: &Turn,
    ) {
        status.phase = ShellSessionPhase::Active;
        if let Some(entry) = self.remember(session, status, turn) {
            self.auditor.record_on(
                pod.object_ref(&()),
                Action::ExecStarted,
                &entry,
                &format!("opened a session in container {}", entry.container),
            );
        }
    }

    /// Returns the entry if the session is new to this operator.
    pub fn remember(
        &self,
        session: &ShellSession,
        status: &ShellSessionStatus,
        turn: &Turn,
    ) -> Option<AuditEntry> {
        let place = turn.audit_of(
            &session.spec.pod_ref.name,
            status.container.as_deref().unwrap_or_default(),
        );
        let entry = AuditEntry {
            command: session.spec.command.clone(),
            ..place
        }
        .with("client", "Direct");
        self.open
            .lock()
            .insert(turn.uid.clone(), (entry.clone(), turn.created))
            .is_none()
            .then_some(entry)
    }

    pub fn end_others(&self, keep: impl Fn(&str) -> bool) {
        for (_, (entry, began)) in self.open.lock().extract_if(|uid, _| !keep(uid)) {
            self.auditor.record(
                Action::ExecEnded,
                &entry.with("duration", Timestamp::now().duration_since(began).as_secs()),
            );
        }
    }
}
