//! Adding an ephemeral container to a pod, as a user.

use k8s_openapi::api::core::v1::{EphemeralContainer, Pod};
use kube::ResourceExt;
use kube::api::PostParams;
use kube::core::Request;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::error::ApiError;
use crate::user_client::{UserClient, pod_replaced};

impl UserClient {
    /// Adds `container` to `pod`. Returns false if one of that name was there already.
    ///
    /// It uses a PUT, which needs only `update`. The pod stays untyped JSON, which keeps the fields
    /// that newer clusters add.
    pub async fn add_ephemeral_container(
        &self,
        pod: &Pod,
        container: &EphemeralContainer,
    ) -> Result<bool, ApiError> {
        let name = pod.name_any();
        let pods = self.api::<Pod>(&pod.namespace().unwrap_or_default());
        let mut latest: Value = self.get(pods.resource_url(), &name).await?;
        if latest["metadata"]["uid"].as_str() != pod.metadata.uid.as_deref() {
            return Err(pod_replaced(&name));
        }

        let mut containers = match &latest["spec"]["ephemeralContainers"] {
            Value::Array(containers) => containers.clone(),
            _ => Vec::new(),
        };
        let has_same_name = |existing: &Value| existing["name"] == container.name.as_str();
        if containers.iter().any(has_same_name) {
            return Ok(false);
        }
        containers.push(json!(container));
        latest["spec"]["ephemeralContainers"] = Value::Array(containers);

        let request = Request::new(pods.resource_url()).replace_subresource(
            "ephemeralcontainers",
            &name,
            &PostParams::default(),
            latest.to_string().into_bytes(),
        );
        self.call::<IgnoredAny>(request).await?;
        Ok(true)
    }
}
