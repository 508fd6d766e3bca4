//! What one reconcile of one object may use: above all, a client that acts as the object's identity.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::{Api, ResourceExt};
use stepshell_access::{AuditEntry, Identity, IdentityError, UserClient, within_deadline};
use stepshell_crds::{Progress, Reason, Request};

use crate::Context;
use crate::fault::Fault;

pub(crate) struct Turn {
    pub user: UserClient,
    /// The start of any audit line about this object.
    pub audit: AuditEntry,
    pub namespace: String,
    pub uid: String,
    pub created: Timestamp,
    pub now: Timestamp,
}

impl Turn {
    /// Only for an object that the guard vouches for.
    pub async fn begin(
        context: &Context,
        object: &impl Request,
        created: Timestamp,
        now: Timestamp,
    ) -> Result<Self, Fault> {
        let invalid = |error: IdentityError| Fault::Terminal(Reason::Invalid, error.to_string());
        let requester = object.requester().ok_or_else(|| {
            Fault::Terminal(Reason::Invalid, "spec.requester is missing".to_owned())
        })?;
        let mut identity = context
            .impersonator
            .narrow(&Identity::new(&requester.user, &requester.groups).map_err(invalid)?);
        let namespace = object.namespace().unwrap_or_default();
        let mut tags = vec![object.audit_tag()];
        let mut audit = AuditEntry {
            session: object.name_any(),
            namespace: namespace.clone(),
            ..AuditEntry::by(&identity)
        }
        .with("request", &tags[0]);
        if let Some(run_as) = object.run_as() {
            // Impersonation works for a deleted account too, with whatever bindings it left behind.
            let accounts =
                Api::<ServiceAccount>::namespaced(context.own_account.clone(), &namespace);
            within_deadline(accounts.get_metadata(&run_as.service_account_name)).await?;
            identity = Identity::service_account(&namespace, &run_as.service_account_name)
                .map_err(invalid)?;
            tags.push(format!("requester:{}", requester.user));
            audit = audit.with("run_as", identity.user());
        }
        let user = context.impersonator.acting_as(&identity, &tags);
        Ok(Self {
            user,
            audit,
            namespace,
            uid: object.uid().unwrap_or_default(),
            created,
            now,
        })
    }

    /// Bounds how long a request stays pending, and so how stale its recorded groups can be when it acts.
    pub fn give_up_after(
        &self,
        patience: SignedDuration,
        progress: &Progress,
    ) -> Result<(), Fault> {
        if self.now < self.created + patience {
            return Ok(());
        }
        let last = progress
            .message
            .as_deref()
            .unwrap_or("no operator was running");
        Err(Fault::Terminal(
            Reason::TimedOut,
            format!("gave up after {patience:#}: {last}"),
        ))
    }

    pub fn audit_of(&self, pod: &str, container: &str) -> AuditEntry {
        AuditEntry {
            pod: pod.to_owned(),
            container: container.to_owned(),
            ..self.audit.clone()
        }
    }
}
