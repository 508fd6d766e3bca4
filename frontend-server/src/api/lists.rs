//! Reading a collection from the cluster, and the shape in which the API answers with one.

use std::borrow::Cow;
use std::cmp::Reverse;

use kube::api::ListParams;
use kube::core::ObjectList;
use serde::Serialize;
use serde::de::DeserializeOwned;
use stepshell_access::{ApiError, UserClient};
use utoipa::openapi::{Array, ObjectBuilder, Ref, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

/// Workflows can be a megabyte each, and a page is held in memory whole.
const PAGE_SIZE: u32 = 250;
const MAX_ITEMS: usize = 5000;
const MAX_PAGES: usize = MAX_ITEMS / PAGE_SIZE as usize;
/// The API server lists by name, so the newest can be on any page.
const MAX_PAGES_FOR_NEWEST: usize = 100;

#[derive(Serialize)]
pub(super) struct List<T> {
    pub items: Vec<T>,
    pub truncated: bool,
}

/// Reads a collection page by page, keeping only what `view` makes of each item.
pub(super) async fn list_all<K: Clone + DeserializeOwned, T>(
    user: &UserClient,
    collection: &str,
    mut params: ListParams,
    view: impl Fn(K) -> T,
) -> Result<List<T>, ApiError> {
    let mut items = Vec::new();
    for _ in 0..MAX_PAGES {
        let page = next_page(user, collection, &mut params).await?;
        items.extend(page.into_iter().map(&view));
        if params.continue_token.is_none() {
            break;
        }
    }
    Ok(List {
        items,
        truncated: params.continue_token.is_some(),
    })
}

/// Like [`list_all`], but gives the newest first, and leaves out the oldest if there are too many.
pub(super) async fn list_newest<K: Clone + DeserializeOwned, T, Time: Ord>(
    user: &UserClient,
    collection: &str,
    view: impl Fn(K) -> T,
    created_at: impl Fn(&T) -> Time,
) -> Result<List<T>, ApiError> {
    let mut params = ListParams::default();
    let mut newest = List {
        items: Vec::new(),
        truncated: false,
    };
    for _ in 0..MAX_PAGES_FOR_NEWEST {
        let page = next_page(user, collection, &mut params).await?;
        newest.items.extend(page.into_iter().map(&view));
        newest.keep_newest(&created_at);
        if params.continue_token.is_none() {
            return Ok(newest);
        }
    }
    newest.truncated = true;
    Ok(newest)
}

/// Reads a page, and moves `params` on to the next. After the last it has no `continue_token`.
async fn next_page<K: Clone + DeserializeOwned>(
    user: &UserClient,
    collection: &str,
    params: &mut ListParams,
) -> Result<Vec<K>, ApiError> {
    params.limit = Some(PAGE_SIZE);
    let page: ObjectList<K> = user.list(collection, params).await?;
    params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
    Ok(page.items)
}

impl<T> List<T> {
    fn keep_newest<Time: Ord>(&mut self, created_at: impl Fn(&T) -> Time) {
        self.items.sort_by_key(|item| Reverse(created_at(item)));
        self.truncated |= self.items.len() > MAX_ITEMS;
        self.items.truncate(MAX_ITEMS);
    }
}

/// Names a list of `Thing` `ThingList`, where utoipa's derive would say `List_Thing` and repeat the item's schema.
///
/// A handler has to name its list through a type alias, since utoipa adds to any name in which it sees a `<`.
impl<T: ToSchema> ToSchema for List<T> {
    fn name() -> Cow<'static, str> {
        format!("{}List", T::name()).into()
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        schemas.push((T::name().into_owned(), T::schema()));
        T::schemas(schemas);
    }
}

impl<T: ToSchema> PartialSchema for List<T> {
    fn schema() -> RefOr<Schema> {
        let truncated = ObjectBuilder::new()
            .schema_type(Type::Boolean)
            .description(Some(
                "True when there were more than the server reads for one request.",
            ));
        ObjectBuilder::new()
            .property("items", Array::new(Ref::from_schema_name(T::name())))
            .required("items")
            .property("truncated", truncated)
            .required("truncated")
            .into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_are_kept_though_they_come_last_and_a_loss_is_told() {
        for (count, truncated) in [(MAX_ITEMS, false), (MAX_ITEMS + 1, true), (7000, true)] {
            let times: Vec<usize> = (0..count).collect();
            let mut list = List {
                items: Vec::new(),
                truncated: false,
            };
            for page in times.chunks(PAGE_SIZE as usize) {
                list.items.extend_from_slice(page);
                list.keep_newest(|time| *time);
            }
            let expected: Vec<usize> = (0..count).rev().take(MAX_ITEMS).collect();
            assert_eq!(list.items, expected);
            assert_eq!(list.truncated, truncated);
        }
    }
}
