//! The variables in the routes' paths.

use serde::Deserialize;
use stepshell_crds::ObjectReference;
use utoipa::IntoParams;

use crate::names::Name;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct NamespacePath {
    #[param(value_type = String)]
    pub namespace: Name,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct ObjectPath {
    #[param(value_type = String)]
    pub namespace: Name,
    #[param(value_type = String)]
    pub name: Name,
}

impl ObjectPath {
    pub fn reference(&self) -> ObjectReference {
        ObjectReference::named(&self.name)
    }
}
