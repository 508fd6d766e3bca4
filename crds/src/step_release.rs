//! StepRelease: lets one paused step go on.

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::Progress;
use crate::names::CONTAINER_NAME;
use crate::request::{
    ObjectReference, Request, RequestStatus, Requester, RunAs, Stage, immutable_spec,
};

/// Which pause to release.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, KubeSchema, PartialEq, Serialize)]
#[kube(
    group = "stepshell.io",
    version = "v1alpha1",
    kind = "StepRelease",
    namespaced,
    status = "StepReleaseStatus",
    category = "stepshell",
    doc = "Lets a paused Argo step go on, by writing Argo's marker file. It works on pods paused by hand too.",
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
    printcolumn(name = "Pod", type_ = "string", json_path = ".spec.podRef.name"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(
        name = "Age",
        type_ = "date",
        json_path = ".metadata.creationTimestamp"
    ),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message")
)]
#[x_kube(validation = immutable_spec())]
#[serde(rename_all = "camelCase")]
pub struct StepReleaseSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requester: Option<Requester>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_as: Option<RunAs>,
    /// The step's pod.
    pub pod_ref: ObjectReference,
    /// The container to release. The default is every one that is paused or, with `stage`, the pod's default container.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), regex(pattern = CONTAINER_NAME))]
    pub container: Option<String>,
    /// The marker to write, whether or not the step has paused yet. Without it, what is paused now is released, and nothing paused is a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    /// Deletes this object that long after it finishes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub ttl_seconds_after_finished: Option<i32>,
}

/// How the release went. Only stepshell writes it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepReleaseStatus {
    /// Released and Failed are final.
    #[serde(default)]
    pub phase: StepReleasePhase,
    /// The UID of the pod that was found. No other pod of that name is released.
    #[serde(rename = "podUID", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub pod_uid: Option<String>,
    /// The markers to write. They are recorded first, so that a retry cannot release a later pause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub targets: Vec<ReleaseTarget>,
    #[serde(flatten)]
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub enum StepReleasePhase {
    #[default]
    Pending,
    Released,
    Failed,
}

/// One marker file.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct ReleaseTarget {
    /// The paused container.
    #[schemars(length(max = 63))]
    pub container: String,
    pub stage: Stage,
    /// How the marker was written. Absent until it has been.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<ReleaseRoute>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub enum ReleaseRoute {
    Exec,
    DebugContainer,
}

impl Request for StepRelease {
    type Status = StepReleaseStatus;

    fn requester(&self) -> Option<&Requester> {
        self.spec.requester.as_ref()
    }

    fn run_as(&self) -> Option<&RunAs> {
        self.spec.run_as.as_ref()
    }

    fn ttl_seconds_after_finished(&self) -> Option<i32> {
        self.spec.ttl_seconds_after_finished
    }

    fn status(&self) -> Option<&StepReleaseStatus> {
        self.status.as_ref()
    }
}

impl RequestStatus for StepReleaseStatus {
    fn progress(&self) -> &Progress {
        &self.progress
    }

    fn progress_mut(&mut self) -> &mut Progress {
        &mut self.progress
    }

    fn is_final(&self) -> bool {
        self.phase != StepReleasePhase::Pending
    }

    fn fail(&mut self) {
        self.phase = StepReleasePhase::Failed;
    }
}
