//! Where a DebugRun's copy stops.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::names::{CONTAINER_NAME, OBJECT_NAME};

/// A place to stop.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Breakpoint {
    /// `Before` the command starts, `After` it has ended, or `OnFailure`: after it, if it failed.
    pub when: When,
    /// The templates that stop. A steps or DAG template stands for its leaves. The default is every step that can pause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub templates: Vec<TemplateSelector>,
    /// The containers of a containerSet that stop. The default is all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(max = 63), regex(pattern = CONTAINER_NAME)))]
    pub containers: Vec<String>,
}

#[derive(
    Clone, Copy, Debug, Deserialize, Eq, JsonSchema, Ord, PartialEq, PartialOrd, Serialize,
)]
pub enum When {
    Before,
    After,
    OnFailure,
}

/// Names a template.
#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TemplateSelector {
    /// The template's name. An inline template goes by the name of its step or task.
    #[schemars(length(min = 1, max = 128))]
    pub name: String,
    /// Whose template it is. Needed only when several have that name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_ref: Option<TemplateOwner>,
}

/// A WorkflowTemplate in the same namespace, or a ClusterWorkflowTemplate.
#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TemplateOwner {
    /// The object's name.
    #[schemars(length(min = 1, max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
    /// True for a ClusterWorkflowTemplate.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cluster_scope: bool,
}
