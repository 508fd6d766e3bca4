//! Where a pod is paused, which shows only in its containers' logs.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde::Serialize;
use stepshell_access::{ApiError, ContainerAddress, UserClient};
use stepshell_argo::pause::{self, LogScanner};
use stepshell_argo::pod;
use stepshell_crds::Stage;
use utoipa::ToSchema;

use crate::foreign_schemas;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct PauseView {
    container: String,
    #[schema(value_type = foreign_schemas::Stage)]
    stage: Stage,
    #[schema(required)]
    exit_code: Option<i32>,
}

/// Reads the log of each container that could be paused, and lists those that are.
pub(super) async fn of_pod(user: &UserClient, pod: &Pod) -> Result<Vec<PauseView>, ApiError> {
    let namespace = pod.namespace().unwrap_or_default();
    let mut pauses = Vec::new();
    for container in pause::candidates(pod) {
        let address = ContainerAddress {
            namespace: &namespace,
            pod: pod::name(pod),
            container,
        };
        let mut log = LogScanner::new(pod, container);
        user.read_log(address, |chunk| log.feed(chunk)).await?;
        if let Some(pause) = pause::current(pod, container, log.evidence())
            && !pause.is_passing()
        {
            pauses.push(PauseView {
                container: container.to_owned(),
                stage: pause.stage,
                exit_code: pause.exit_code,
            });
        }
    }
    Ok(pauses)
}

/// Words the warning that stands in for pauses which could not be read.
pub(super) fn unreadable(error: &ApiError) -> String {
    format!("pauses show only in a step's log, which could not be read: {error}")
}
