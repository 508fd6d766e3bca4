//! Who acts. All that differs between the command line and the page is decided by this choice.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::ResourceExt;
use stepshell_access::{AuditEntry, Auditor, Identity, Impersonator, UserClient};
use stepshell_crds::Request;

use crate::following::RequestCaches;

#[derive(Clone)]
pub enum Actor {
    /// Someone at the command line. They call the cluster with their own credentials, watch their
    /// own requests, and connect to their own sessions.
    Person(UserClient),
    /// Someone logged in to the web server, which impersonates them and watches for them.
    Visitor(Arc<Visitor>),
}

pub struct Visitor {
    pub identity: Identity,
    pub impersonator: Impersonator,
    pub caches: Arc<RequestCaches>,
    pub auditor: Auditor,
    /// What every audit line about this visitor says: who they are, and where they came from.
    pub audit_entry: AuditEntry,
    /// Put on each request that they create.
    pub labels: BTreeMap<String, String>,
}

impl Actor {
    pub fn identity(&self) -> &Identity {
        match self {
            Self::Person(user) => user.identity(),
            Self::Visitor(visitor) => &visitor.identity,
        }
    }

    /// A client for calls that belong to none of our requests.
    pub fn browsing(&self) -> UserClient {
        match self {
            Self::Person(user) => user.clone(),
            Self::Visitor(visitor) => visitor.tagged("web".to_owned()),
        }
    }

    /// A client for calls that carry out `request`. A visitor's name it in the cluster's audit log.
    pub fn working_on(&self, request: &impl Request) -> UserClient {
        match self {
            Self::Person(user) => user.clone(),
            Self::Visitor(visitor) => visitor.tagged(request.audit_tag()),
        }
    }
}

impl Visitor {
    pub fn audit_entry_for(&self, request: &impl Request) -> AuditEntry {
        let entry = AuditEntry {
            session: request.name_any(),
            namespace: request.namespace().unwrap_or_default(),
            ..self.audit_entry.clone()
        };
        entry.with("request", request.audit_tag())
    }

    fn tagged(&self, audit_tag: String) -> UserClient {
        self.impersonator.acting_as(&self.identity, &[audit_tag])
    }
}
