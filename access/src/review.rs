//! Asking the API server what a user may do.

use std::collections::BTreeSet;
use std::fmt;

use futures::future::try_join_all;
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec,
};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::PostParams;
use kube::core::Request;

use crate::error::{ApiError, within_deadline};
use crate::user_client::UserClient;

/// A verb, and a resource written as for `kubectl auth can-i`: `pods/exec`,
/// `workflows.argoproj.io`.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Right(pub &'static str, pub &'static str);

impl Right {
    /// Spells this right out for a review in `namespace`.
    fn attributes(self, namespace: &str) -> ResourceAttributes {
        let Self(verb, target) = self;
        let (path, group) = target.split_once('.').unwrap_or((target, ""));
        let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
        ResourceAttributes {
            verb: Some(verb.to_owned()),
            group: Some(group.to_owned()),
            resource: Some(resource.to_owned()),
            subresource: Some(subresource.to_owned()),
            namespace: Some(namespace.to_owned()),
            ..Default::default()
        }
    }
}

impl fmt::Display for Right {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(verb, target) = self;
        write!(formatter, "{verb} {target}")
    }
}

impl UserClient {
    /// Returns those of `rights` that the user does not hold throughout the namespace, sorted and
    /// each once.
    pub async fn lacking(&self, namespace: &str, rights: &[Right]) -> Result<Vec<Right>, ApiError> {
        let rights: BTreeSet<Right> = rights.iter().copied().collect();
        let reviews = rights
            .iter()
            .map(|right| self.may(right.attributes(namespace)));
        let answers = try_join_all(reviews).await?;

        let mut lacking = Vec::new();
        for (right, is_allowed) in rights.into_iter().zip(answers) {
            if !is_allowed {
                lacking.push(right);
            }
        }
        Ok(lacking)
    }

    /// Fails unless the user may `create pods/exec` on this pod, as a shell with kubectl takes.
    ///
    /// Up to Kubernetes 1.34 a WebSocket exec needs only `get pods/exec`, which readers often hold
    /// by a wildcard. So the exec itself is not check enough.
    pub async fn require_exec_right(&self, namespace: &str, pod: &str) -> Result<(), ApiError> {
        let exec = ResourceAttributes {
            name: Some(pod.to_owned()),
            ..Right("create", "pods/exec").attributes(namespace)
        };
        if self.may(exec).await? {
            Ok(())
        } else {
            Err(self.exec_refusal(namespace, pod).await)
        }
    }

    /// Gets the API server's own words for refusing an exec, since a review gives none.
    ///
    /// A POST with no upgrade runs nothing, earns the refusal, and is audited.
    async fn exec_refusal(&self, namespace: &str, pod: &str) -> ApiError {
        let pods = Request::new(self.api::<Pod>(namespace).resource_url());
        let attempt = pods.create_subresource("exec", pod, &PostParams::default(), Vec::new());
        match self.call::<serde_json::Value>(attempt).await {
            Err(refusal) if refusal.code == 403 => refusal,
            _ => {
                let user = self.identity().user();
                ApiError::new(403, format!("{user} may not create pods/exec on pod {pod}"))
            }
        }
    }

    async fn may(&self, action: ResourceAttributes) -> Result<bool, ApiError> {
        let question = SelfSubjectAccessReview {
            spec: SelfSubjectAccessReviewSpec {
                resource_attributes: Some(action),
                ..Default::default()
            },
            ..Default::default()
        };
        let reviews = Api::all(self.kube());
        let answer = within_deadline(reviews.create(&PostParams::default(), &question)).await?;
        Ok(answer.status.is_some_and(|status| status.allowed))
    }
}
