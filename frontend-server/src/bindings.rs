//! An index of RoleBindings, for guessing where a user has rights. It grants nothing: the API server confirms each guess.

use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::rbac::v1::{RoleBinding, Subject};
use kube::api::ObjectMeta;
use kube::{Api, Client, ResourceExt};
use kube_runtime::reflector::{self, Store};
use kube_runtime::{WatchStreamExt, watcher};
use stepshell_access::Identity;
use tokio_util::task::AbortOnDropHandle;

pub(crate) struct Bindings {
    store: Store<RoleBinding>,
    _task: AbortOnDropHandle<()>,
}

/// A namespace in which a user may have rights.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Lead {
    /// Such leads sort last, as a binding for everyone seldom gives much.
    is_for_everyone: bool,
    pub namespace: String,
    /// What one namespace shows a ClusterRole to lack, it lacks in all.
    pub cluster_role: Option<String>,
}

impl Lead {
    pub fn configured(namespace: &str) -> Self {
        Self {
            is_for_everyone: false,
            namespace: namespace.to_owned(),
            cluster_role: None,
        }
    }
}

impl Bindings {
    pub fn start(own_account: Client) -> Self {
        let (store, writer) = reflector::store();
        let slim = |binding: &mut RoleBinding| {
            binding.metadata = ObjectMeta {
                name: binding.metadata.name.take(),
                namespace: binding.metadata.namespace.take(),
                ..Default::default()
            };
        };
        let events = watcher(Api::all(own_account), watcher::Config::default())
            .default_backoff()
            .modify(slim)
            .reflect(writer);
        let task = tokio::spawn(events.for_each(|event| async move {
            if let Err(error) = event {
                tracing::warn!(%error, "cannot watch RoleBindings, which --namespaces.discover needs");
            }
        }));
        Self {
            store,
            _task: AbortOnDropHandle::new(task),
        }
    }

    pub fn readiness(&self) -> Result<(), String> {
        futures::FutureExt::now_or_never(self.store.wait_until_ready())
            .map(drop)
            .ok_or_else(|| "RoleBindings have not been listed yet".to_owned())
    }

    pub fn leads(&self, identity: &Identity) -> Vec<Lead> {
        let lead = |binding: Arc<RoleBinding>| {
            let subjects = binding.subjects.as_deref()?;
            let names_user = subjects.iter().any(|subject| names(subject, identity));
            let names_everyone = subjects
                .iter()
                .any(|subject| subject.kind == "Group" && subject.name == "system:authenticated");
            let cluster_role =
                (binding.role_ref.kind == "ClusterRole").then(|| binding.role_ref.name.clone());
            (names_user || names_everyone).then(|| Lead {
                is_for_everyone: !names_user,
                namespace: binding.namespace().unwrap_or_default(),
                cluster_role,
            })
        };
        let mut leads: Vec<Lead> = self.store.state().into_iter().filter_map(lead).collect();
        leads.sort();
        leads
    }
}

fn names(subject: &Subject, identity: &Identity) -> bool {
    match subject.kind.as_str() {
        "User" => subject.name == identity.user(),
        "Group" => identity.groups().contains(&subject.name),
        _ => false,
    }
}
