//! A new value for a parameter, of the workflow or of one step.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub struct Parameter {
    /// The parameter's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Its new value. Anyone who can read this object can read it.
    #[schemars(length(max = 65536))]
    pub value: String,
}
