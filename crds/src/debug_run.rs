//! DebugRun: a copy of a workflow that stops at breakpoints.

use jiff::SignedDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::request::{CONTAINER_NAME, OBJECT_NAME, immutable_spec};
use crate::{ObjectReference, Progress, Request, RequestStatus, Requester, RunAs, Stage};

/// Status lists at most this many pauses, to stay far below etcd's object limit.
pub const MAX_LISTED_PAUSES: usize = 256;
pub const MAX_WARNINGS: usize = 64;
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
    printcolumn(name = "Requester", type_ = "string", json_path = ".spec.requester.user"),
    printcolumn(name = "Run as", type_ = "string", json_path = ".spec.runAs.serviceAccountName", priority = 1),
    printcolumn(name = "Workflow", type_ = "string", json_path = ".status.workflow.name"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message")
)]
#[x_kube(validation = immutable_spec())]
#[x_kube(validation = Rule::new("has(self.workflowRef)").message("needs workflowRef"))]
#[serde(rename_all = "camelCase")]
pub struct DebugRunSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requester: Option<Requester>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_as: Option<RunAs>,
    /// The Workflow to copy. It may be finished or running, and is never changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow_ref: Option<ObjectReference>,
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

/// A place to stop.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Breakpoint {
    /// `Before` the command starts, or `After` it has ended.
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

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
pub enum When {
    Before,
    After,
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

/// How the run is going. Only stepshell writes it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DebugRunStatus {
    /// Succeeded, Failed and Expired are final.
    #[serde(default)]
    pub phase: DebugRunPhase,
    /// The copy that runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<ObjectReference>,
    /// When the run is ended, if it has not finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    /// The containers that are paused now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_LISTED_PAUSES))]
    pub paused: Vec<PausedContainer>,
    /// Ways in which the copy differs from the original, or could affect it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_WARNINGS))]
    pub warnings: Vec<Warning>,
    #[serde(flatten)]
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub enum DebugRunPhase {
    #[default]
    Pending,
    Running,
    Paused,
    Succeeded,
    Failed,
    Expired,
}

/// A container that is waiting for a StepRelease.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PausedContainer {
    /// The id of the step's node in the debug workflow.
    #[schemars(length(max = 253))]
    pub node: String,
    /// The step's template, when stepshell set the breakpoint there.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub template: Option<String>,
    /// The step's pod.
    #[schemars(length(max = 253))]
    pub pod: String,
    /// The paused container.
    #[schemars(length(max = 63))]
    pub container: String,
    pub stage: Stage,
    /// The command's exit code, once it has ended and where Argo tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The page with a shell in this container, when the operator knows the web server's address.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048))]
    pub url: Option<String>,
}

/// Something to know before trusting the run.
#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub struct Warning {
    /// The kind of warning, as one word that programs can match.
    #[schemars(length(max = 64))]
    pub reason: String,
    /// The warning, for people.
    #[schemars(length(max = 2048))]
    pub message: String,
}

impl DebugRunSpec {
    /// How long the run may live, or why it may not live as long as it asks.
    pub fn lifetime(&self, max_seconds: i32) -> Result<SignedDuration, String> {
        match self.lifetime_seconds {
            Some(asked) if asked > max_seconds => Err(format!(
                "lifetimeSeconds is {asked}, and this installation allows at most {max_seconds} (--argo.max-lifetime)"
            )),
            asked => Ok(SignedDuration::from_secs(asked.unwrap_or(DEFAULT_LIFETIME_SECONDS.min(max_seconds)).into())),
        }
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

impl RequestStatus for DebugRunStatus {
    fn progress(&self) -> &Progress {
        &self.progress
    }

    fn progress_mut(&mut self) -> &mut Progress {
        &mut self.progress
    }

    fn is_final(&self) -> bool {
        matches!(self.phase, DebugRunPhase::Succeeded | DebugRunPhase::Failed | DebugRunPhase::Expired)
    }

    fn fail(&mut self) {
        self.phase = DebugRunPhase::Failed;
        self.paused.clear();
        self.progress.clear(crate::ConditionType::Paused);
    }
}
