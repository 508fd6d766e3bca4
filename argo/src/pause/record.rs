//! What a run's status remembers of a pause whose line has left the log.
//!
//! Only a pause after the command can be lost, as nothing prints before it. Such a pause lasts until
//! its container ends, so the record of one is true for as long as the container runs.

use k8s_openapi::api::core::v1::Pod;
use stepshell_crds::{DebugRunStatus, Stage};

use super::evidence::Evidence;
use crate::pod;

/// The evidence for the pause after a container's command, if the status lists one.
pub fn recorded(status: &DebugRunStatus, pod: &Pod, container: &str) -> Option<Evidence> {
    let workflow_uid = status.workflow.as_ref()?.uid.as_deref()?;
    if !pod::belongs_to(pod, workflow_uid) {
        return None;
    }
    let pod = pod::name(pod);
    let paused = status.paused.iter().find(|paused| {
        paused.pod == pod && paused.container == container && paused.stage == Stage::After
    })?;
    let mut causes = status.pause_causes.iter();
    let listed = causes.find(|listed| listed.pod == pod && listed.container == container);
    Some(Evidence::after(
        paused.exit_code,
        listed.map(|listed| listed.cause),
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use stepshell_crds::PauseCause;

    use super::*;

    #[test]
    fn only_a_pause_after_in_this_workflows_pod_is_recalled() {
        let status = serde_json::from_value(json!({
            "workflow": {"name": "w", "uid": "ours"},
            "paused": [
                {"node": "", "pod": "p", "container": "failed", "stage": "After", "exitCode": 3},
                {"node": "", "pod": "p", "container": "hung", "stage": "After"},
                {"node": "", "pod": "p", "container": "waiting", "stage": "Before"},
            ],
            "pauseCauses": [{"pod": "p", "container": "hung", "cause": "Deadline"}],
        }))
        .unwrap();
        let hung = Evidence::after(None, Some(PauseCause::Deadline));
        let table = [
            ("ours", "p", "failed", Some(Evidence::Exited(Some(3)))),
            ("ours", "p", "hung", Some(hung)),
            ("ours", "p", "waiting", None),
            ("ours", "q", "failed", None),
            ("theirs", "p", "failed", None),
        ];
        for (uid, name, container, expected) in table {
            let owner = json!({"apiVersion": "", "kind": "Workflow", "name": "w", "uid": uid});
            let pod = json!({"metadata": {"name": name, "ownerReferences": [owner]}});
            let pod = serde_json::from_value(pod).unwrap();
            assert_eq!(
                recorded(&status, &pod, container),
                expected,
                "{uid} {name} {container}"
            );
        }
    }
}
