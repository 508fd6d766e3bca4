//! Reading parameters from a workflow's `arguments` or a node's `inputs`.

use serde_json::Value;
use stepshell_crds::Parameter;

use crate::json::{Json, scalar_text};

/// The items of an object's `parameters` list. One that has no value gets the empty string.
pub(crate) fn listed_in(holder: &Value) -> Vec<Parameter> {
    let items = holder.items("/parameters");
    items.iter().filter_map(parameter).collect()
}

fn parameter(item: &Value) -> Option<Parameter> {
    Some(Parameter {
        name: item.text("/name")?.to_owned(),
        value: scalar_text(item.at("/value")).unwrap_or_default(),
    })
}
