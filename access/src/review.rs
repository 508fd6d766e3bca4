//! Asking the API server what a user may do.

use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec};
use kube::Api;
use kube::api::PostParams;

use crate::{ApiError, UserClient, within_deadline};

impl UserClient {
    pub async fn may(&self, action: ResourceAttributes) -> Result<bool, ApiError> {
        let spec = SelfSubjectAccessReviewSpec { resource_attributes: Some(action), ..Default::default() };
        let review = SelfSubjectAccessReview { spec, ..Default::default() };
        let answer = within_deadline(Api::all(self.kube()).create(&PostParams::default(), &review)).await?;
        Ok(answer.status.is_some_and(|status| status.allowed))
    }

    /// Up to Kubernetes 1.34 a WebSocket exec needs only `get pods/exec`, which readers often hold by a wildcard.
    /// A shell must take `create`, as it does with kubectl.
    pub async fn require_exec_right(&self, namespace: &str, pod: &str) -> Result<(), ApiError> {
        let exec = ResourceAttributes {
            verb: Some("create".to_owned()),
            resource: Some("pods".to_owned()),
            subresource: Some("exec".to_owned()),
            namespace: Some(namespace.to_owned()),
            name: Some(pod.to_owned()),
            ..Default::default()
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
            _ => Err(ApiError::new(403, format!("{} may not create pods/exec on pod {pod}", self.identity().user()))),
        }
    }
}
