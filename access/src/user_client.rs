//! A client whose every call is a person's: by impersonation or, on the command line, by their own credentials.

use std::sync::Arc;

use http::header::{HeaderName, HeaderValue};
use k8s_openapi::api::core::v1::{EphemeralContainer, Pod};
use kube::api::{GetParams, ListParams, PostParams};
use kube::client::Body;
use kube::core::{NamespaceResourceScope, Request};
use kube::{Api, Client, Resource, ResourceExt};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::{ApiError, Identity, within_deadline};

/// The extra `stepshell.io/request`, which ties a line of the API server's audit log to one of our objects.
const REQUEST_EXTRA: HeaderName =
    HeaderName::from_static("impersonate-extra-stepshell.io%2frequest");

/// Makes [`UserClient`]s, and offers no other way to the pool that they share.
#[derive(Clone)]
pub struct Impersonator {
    pool: Client,
    pinned_groups: Arc<[String]>,
}

impl Impersonator {
    pub(crate) fn new(pool: Client, pinned_groups: Arc<[String]>) -> Self {
        Self {
            pool,
            pinned_groups,
        }
    }

    /// The identity as the API server will see it.
    pub fn narrow(&self, identity: &Identity) -> Identity {
        identity.within(&self.pinned_groups)
    }

    /// `tags` say in the audit log what the calls were for.
    pub fn acting_as(&self, identity: &Identity, tags: &[String]) -> UserClient {
        let identity = self.narrow(identity);
        let mut headers = identity.headers();
        for tag in tags {
            headers.append(
                REQUEST_EXTRA,
                HeaderValue::from_bytes(tag.as_bytes())
                    .unwrap_or(HeaderValue::from_static("unprintable")),
            );
        }
        let pool = self.pool.clone();
        let service = tower::service_fn(move |mut request: http::Request<Body>| {
            request.headers_mut().extend(headers.clone());
            let pool = pool.clone();
            async move { pool.send(request).await }
        });
        UserClient {
            client: Client::new(service, self.pool.default_namespace()),
            identity,
        }
    }
}

#[derive(Clone)]
pub struct UserClient {
    pub(crate) client: Client,
    pub(crate) identity: Identity,
}

impl UserClient {
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// For watches and other calls that have no method here.
    pub fn kube(&self) -> Client {
        self.client.clone()
    }

    pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(
        &self,
        namespace: &str,
    ) -> Api<K> {
        Api::namespaced(self.kube(), namespace)
    }

    /// With a UID, another pod of that name counts as not found.
    pub async fn pod(
        &self,
        namespace: &str,
        name: &str,
        uid: Option<&str>,
    ) -> Result<Pod, ApiError> {
        let pod = within_deadline(self.api::<Pod>(namespace).get(name)).await?;
        if uid.is_some_and(|uid| pod.metadata.uid.as_deref() != Some(uid)) {
            return Err(replaced(name));
        }
        Ok(pod)
    }

    /// Reads an object from a collection's URL path as any type, so that fields we do not know can be kept.
    pub async fn get<T: DeserializeOwned>(
        &self,
        collection: &str,
        name: &str,
    ) -> Result<T, ApiError> {
        self.call(Request::new(collection).get(name, &GetParams::default()))
            .await
    }

    pub async fn list<T: DeserializeOwned>(
        &self,
        collection: &str,
        params: &ListParams,
    ) -> Result<T, ApiError> {
        self.call(Request::new(collection).list(params)).await
    }

    pub async fn create<T: DeserializeOwned>(
        &self,
        collection: &str,
        object: &Value,
    ) -> Result<T, ApiError> {
        self.call(
            Request::new(collection)
                .create(&PostParams::default(), object.to_string().into_bytes()),
        )
        .await
    }

    /// Appends an ephemeral container; false if it was there. A PUT needs only `update`, and untyped JSON keeps what newer clusters add.
    pub async fn add_ephemeral_container(
        &self,
        pod: &Pod,
        container: &EphemeralContainer,
    ) -> Result<bool, ApiError> {
        let (name, pods) = (
            pod.name_any(),
            self.api::<Pod>(&pod.namespace().unwrap_or_default()),
        );
        let mut latest: Value = self.get(pods.resource_url(), &name).await?;
        if latest["metadata"]["uid"].as_str() != pod.metadata.uid.as_deref() {
            return Err(replaced(&name));
        }
        let mut containers = latest["spec"]["ephemeralContainers"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        if containers
            .iter()
            .any(|existing| existing["name"] == container.name.as_str())
        {
            return Ok(false);
        }
        containers.push(json!(container));
        latest["spec"]["ephemeralContainers"] = containers.into();
        let body = latest.to_string().into_bytes();
        let request = Request::new(pods.resource_url()).replace_subresource(
            "ephemeralcontainers",
            &name,
            &PostParams::default(),
            body,
        );
        self.call::<IgnoredAny>(request).await.map(|_| true)
    }

    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<T, ApiError> {
        within_deadline(
            self.client
                .request(request.map_err(kube::Error::BuildRequest)?),
        )
        .await
    }
}

fn replaced(pod: &str) -> ApiError {
    ApiError::new(
        404,
        format!("pod {pod} is gone, and another pod has taken its name"),
    )
}
