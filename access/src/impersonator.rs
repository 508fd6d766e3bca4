//! Turning stepshell's own connection into clients that act as users.

use std::sync::Arc;

use http::header::{HeaderName, HeaderValue};
use kube::Client;
use kube::client::Body;

use crate::identity::Identity;
use crate::user_client::UserClient;

/// The extra `stepshell.io/request`, which ties a line of the API server's audit log to one of our
/// objects.
const REQUEST_EXTRA: HeaderName =
    HeaderName::from_static("impersonate-extra-stepshell.io%2frequest");

/// Makes [`UserClient`]s, and offers no other way to the connection pool that they share.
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

    /// Returns `identity` as the API server will see it, with only the groups that we may send.
    pub fn narrow(&self, identity: &Identity) -> Identity {
        identity.with_only_groups(&self.pinned_groups)
    }

    /// Makes a client whose every call is `identity`'s. `tags` say in the API server's audit log
    /// what the calls were for.
    pub fn acting_as(&self, identity: &Identity, tags: &[String]) -> UserClient {
        let identity = self.narrow(identity);
        let mut headers = identity.headers();
        for tag in tags {
            headers.append(REQUEST_EXTRA, tag_header(tag));
        }
        let pool = self.pool.clone();
        let service = tower::service_fn(move |mut request: http::Request<Body>| {
            request.headers_mut().extend(headers.clone());
            let pool = pool.clone();
            async move { pool.send(request).await }
        });
        let client = Client::new(service, self.pool.default_namespace());
        UserClient::new(client, identity)
    }
}

fn tag_header(tag: &str) -> HeaderValue {
    HeaderValue::from_bytes(tag.as_bytes()).unwrap_or(HeaderValue::from_static("unprintable"))
}
