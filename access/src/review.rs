//! Asking the API server what a user may do.

use std::collections::BTreeSet;

use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec,
};
use kube::Api;
use kube::api::PostParams;

use crate::{ApiError, UserClient, within_deadline};

/// A verb, and a resource written as for `kubectl auth can-i`: `pods/exec`, `workflows.argoproj.io`.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Right(pub &'static str, pub &'static str);

impl Right {
    fn within(self, namespace: &str) -> ResourceAttributes {
        let (resource, group) = self.1.split_once('.').unwrap_or((self.1, ""));
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let [verb, group, resource, subresource, namespace] =
            [self.0, group, resource, subresource, namespace].map(|text| Some(text.to_owned()));
        ResourceAttributes {
            verb,
            group,
            resource,
            subresource,
            namespace,
            ..Default::default()
        }
    }
}

impl std::fmt::Display for Right {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.0, self.1)
    }
}

impl UserClient {
    /// Those of `rights` that the user does not hold throughout the namespace.
    pub async fn lacking(&self, namespace: &str, rights: &[Right]) -> Result<Vec<Right>, ApiError> {
        let rights = BTreeSet::from_iter(rights.iter().copied());
        let answers = futures::future::try_join_all(
            rights.iter().map(|right| self.may(right.within(namespace))),
        )
        .await?;
        Ok(rights
            .iter()
            .zip(answers)
            .filter(|(_, allowed)| !allowed)
            .map(|(right, _)| *right)
            .collect())
    }

    async fn may(&self, action: ResourceAttributes) -> Result<bool, ApiError> {
        let spec = SelfSubjectAccessReviewSpec {
            resource_attributes: Some(action),
            ..Default::default()
        };
        let review = SelfSubjectAccessReview {
            spec,
            ..Default::default()
        };
        let answer =
            within_deadline(Api::all(self.kube()).create(&PostParams::default(), &review)).await?;
        Ok(answer.status.is_some_and(|status| status.allowed))
    }

    /// Up to Kubernetes 1.34 a WebSocket exec needs only `get pods/exec`, which readers often hold by a wildcard.
    /// A shell must take `create`, as it does with kubectl.
    pub async fn require_exec_right(&self, namespace: &str, pod: &str) -> Result<(), ApiError> {
        let exec = ResourceAttributes {
            name: Some(pod.to_owned()),
            ..Right("create", "pods/exec").within(namespace)
        };
        if self.may(exec).await? {
            return Ok(());
        }
        // A review gives no message. A POST with no upgrade runs nothing, earns the API server's own refusal, and is audited.
        let attempt = self.api::<k8s_openapi::api::core::v1::Pod>(namespace);
        let attempt = kube::core::Request::new(attempt.resource_url()).create_subresource(
            "exec",
            pod,
            &PostParams::default(),
            Vec::new(),
        );
        match self.call::<serde_json::Value>(attempt).await {
            Err(refusal) if refusal.code == 403 => Err(refusal),
            _ => Err(ApiError::new(
                403,
                format!(
                    "{} may not create pods/exec on pod {pod}",
                    self.identity().user()
                ),
            )),
        }
    }
}
