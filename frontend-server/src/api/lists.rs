//! Reading a collection from the cluster, and the shape in which the API answers with one.

use std::borrow::Cow;

use kube::api::ListParams;
use kube::core::ObjectList;
use serde::Serialize;
use serde::de::DeserializeOwned;
use stepshell_access::{ApiError, UserClient};
use utoipa::openapi::{Array, ObjectBuilder, Ref, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

/// Workflows can be a megabyte each, and a page is held in memory whole.
const PAGE_SIZE: u32 = 250;
const MAX_PAGES: usize = 20;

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
