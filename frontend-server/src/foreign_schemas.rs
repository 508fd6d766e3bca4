//! Stand-ins for other crates' types in the OpenAPI document. Those types have schemars schemas, which utoipa cannot read.

use utoipa::openapi::{Object, RefOr, Schema};

/// Stands for [`stepshell_access::Size`].
pub(crate) struct Size;

impl utoipa::PartialSchema for Size {
    fn schema() -> RefOr<Schema> {
        Object::new().into()
    }
}

impl utoipa::ToSchema for Size {}
