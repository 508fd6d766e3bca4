//! DebugRun: a copy of a workflow that stops at breakpoints.
//!
//! The spec names one source to copy, the `breakpoint`s, and what to change: `parameter`s of the
//! workflow, and `overrides` for one step.

mod breakpoint;
mod overrides;
mod parameter;
mod status;

use jiff::SignedDuration;
use kube::core::Rule;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::breakpoint::*;
pub use self::overrides::*;
pub use self::parameter::*;
pub use self::status::*;
use crate::names::OBJECT_NAME;
use crate::request::{ObjectReference, Request, Requester, RunAs, immutable_spec};

const DEFAULT_LIFETIME_SECONDS: i32 = 4 * 60 * 60;

/// What to run, and where to stop.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, KubeSchema, PartialEq, Serialize)]
#[kube(
    group = "stepshell.io",
    version = "v1alpha1",
    kind = "DebugRun",
    namespaced,
    status = "DebugRunStatus",
    category = "stepshell",
    doc = "Runs a copy of an Argo workflow that stops at breakpoints. Deleting it removes the copy and its pods.",
    printcolumn(
        name = "Requester",
        type_ = "string",
        json_path = ".spec.requester.user"
    ),
    printcolumn(
        name = "Run as",
        type_ = "string",
        json_path = ".spec.runAs.serviceAccountName",
        priority = 1
    ),
    printcolumn(
        name = "Workflow",
        type_ = "string",
        json_path = ".status.workflow.name"
    ),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(
        name = "Age",
        type_ = "date",
        json_path = ".metadata.creationTimestamp"
    ),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message")
)]
#[x_kube(validation = immutable_spec())]
#[x_kube(validation = exactly_one_source())]
#[x_kube(validation = only_node_needs_a_workflow())]
#[serde(rename_all = "camelCase")]
pub struct DebugRunSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requester: Option<Requester>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_as: Option<RunAs>,
    /// The Workflow to copy. It may be finished or running, and is never changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow_ref: Option<ObjectReference>,
    /// The WorkflowTemplate or ClusterWorkflowTemplate to run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow_template_ref: Option<TemplateOwner>,
    /// The CronWorkflow to run once, now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cron_workflow_ref: Option<CronWorkflowReference>,
    /// Runs just this node, once, with the inputs that it had. Give its id, its name, or its display name if that is unique.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 4096))]
    pub only_node: Option<String>,
    /// New values for the workflow's parameters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128))]
    pub parameters: Vec<Parameter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overrides: Option<Overrides>,
    /// `Stored`, the default, uses WorkflowTemplates as they were when the original ran. `Current` uses today's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_source: Option<TemplateSource>,
    /// Wraps each step that can stop with stepshell's agent, which is the default. False leaves Argo's own pause, for clusters that refuse the agent's init container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<bool>,
    /// `Isolated`, the default, moves fixed artifact keys under the copy's own prefix. `Original` writes where the original did. What a step's own code writes is never moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Outputs>,
    /// Whether exit handlers and hooks run. The default is `Skip` with `onlyNode`, and otherwise `Run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_handlers: Option<ExitHandlers>,
    /// Where the copy stops.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub breakpoints: Vec<Breakpoint>,
    /// Seconds from creation until the run is ended, paused or not. The default is 4 hours; the operator sets a maximum.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 10))]
    pub lifetime_seconds: Option<i32>,
    /// Deletes this object that long after it finishes. Leave it out in Git, or the run is made again and again.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub ttl_seconds_after_finished: Option<i32>,
}

#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub struct CronWorkflowReference {
    /// The object's name.
    #[schemars(length(min = 1, max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub enum Outputs {
    Isolated,
    Original,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub enum ExitHandlers {
    Run,
    Skip,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub enum TemplateSource {
    Stored,
    Current,
}

fn exactly_one_source() -> Rule {
    Rule::new(
        "[has(self.workflowRef), has(self.workflowTemplateRef), has(self.cronWorkflowRef)]\
         .exists_one(given, given)",
    )
    .message("needs exactly one of workflowRef, workflowTemplateRef and cronWorkflowRef")
}

fn only_node_needs_a_workflow() -> Rule {
    Rule::new("!has(self.onlyNode) || has(self.workflowRef)")
        .message("onlyNode needs workflowRef, as only a Workflow has nodes")
}

impl DebugRunSpec {
    /// Whether the steps that can stop are wrapped with the agent, as they are by default.
    pub fn uses_agent(&self) -> bool {
        self.agent != Some(false)
    }

    /// Whether exit handlers and hooks are left out. By default a whole run keeps them, because what
    /// its first steps set up needs tearing down.
    pub fn skips_exit_handlers(&self) -> bool {
        match self.exit_handlers {
            Some(ExitHandlers::Skip) => true,
            Some(ExitHandlers::Run) => false,
            None => self.only_node.is_some(),
        }
    }

    /// How long the run may live, or why it may not live as long as it asks.
    pub fn lifetime(&self, max_seconds: i32) -> Result<SignedDuration, String> {
        let default_seconds = DEFAULT_LIFETIME_SECONDS.min(max_seconds);
        let seconds = self.lifetime_seconds.unwrap_or(default_seconds);
        if seconds > max_seconds {
            return Err(format!(
                "lifetimeSeconds is {seconds}, and this installation allows at most {max_seconds} \
                 (--argo.max-lifetime)"
            ));
        }
        Ok(SignedDuration::from_secs(seconds.into()))
    }
}

impl Request for DebugRun {
    type Status = DebugRunStatus;

    fn requester(&self) -> Option<&Requester> {
        self.spec.requester.as_ref()
    }

    fn run_as(&self) -> Option<&RunAs> {
        self.spec.run_as.as_ref()
    }

    fn ttl_seconds_after_finished(&self) -> Option<i32> {
        self.spec.ttl_seconds_after_finished
    }

    fn status(&self) -> Option<&DebugRunStatus> {
        self.status.as_ref()
    }
}
