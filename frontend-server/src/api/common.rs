//! The paths and lists that many routes share.

use kube::api::ListParams;
use kube::core::ObjectList;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stepshell_access::{ApiError, UserClient};
use stepshell_crds::ObjectReference;

use crate::names::Name;

/// Workflows can be a megabyte each, and a page is held in memory whole.
const PAGE_SIZE: u32 = 250;
const MAX_PAGES: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ObjectPath {
    pub namespace: Name,
    pub name: Name,
}

impl ObjectPath {
    pub fn reference(&self) -> ObjectReference {
        ObjectReference::named(&self.name)
    }
}

#[derive(JsonSchema, Serialize)]
#[schemars(rename = "{T}List")]
pub(crate) struct List<T> {
    pub items: Vec<T>,
    /// True when there were more than the server reads for one request.
    pub truncated: bool,
}

/// Reads a collection page by page, keeping only what `view` makes of each item.
pub(super) async fn list_all<K: Clone + DeserializeOwned, T>(
    user: &UserClient,
    collection: &str,
    mut params: ListParams,
    view: impl Fn(K) -> T,
) -> Result<List<T>, ApiError> {
    params.limit = Some(PAGE_SIZE);
    let mut items = Vec::new();
    for _ in 0..MAX_PAGES {
        let page: ObjectList<K> = user.list(collection, &params).await?;
        items.extend(page.items.into_iter().map(&view));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            break;
        }
    }
    Ok(List {
        items,
        truncated: params.continue_token.is_some(),
    })
}
