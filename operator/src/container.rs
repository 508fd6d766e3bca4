//! Whether a container can be entered, and if not, what to tell the user.

use k8s_openapi::api::core::v1::Pod;
use stepshell_argo::{pod, trouble};
use stepshell_crds::Reason;

use crate::error::ReconcileError;

/// Fails unless the pod has a container of that name.
pub(crate) fn require_known(pod: &Pod, container: &str) -> Result<(), ReconcileError> {
    let known = pod::container_names(pod);
    if known.contains(&container) {
        return Ok(());
    }
    let problem = format!(
        "pod {} has no container {container}; it has: {}",
        pod::name(pod),
        known.join(", ")
    );
    Err(ReconcileError::Terminal(Reason::NotFound, problem))
}

/// Whether the container has ended, by itself or with its pod.
pub(crate) fn has_ended(pod: &Pod, container: &str) -> bool {
    let state = pod::container_state(pod, container);
    has_finished(pod) || state.is_some_and(|state| state.terminated.is_some())
}

/// Fails unless the container is running. The error is `Waiting` if it may still start.
pub(crate) fn require_running(pod: &Pod, container: &str) -> Result<(), ReconcileError> {
    require_known(pod, container)?;
    let state = pod::container_state(pod, container);
    let state = state.cloned().unwrap_or_default();
    let subject = format!("container {container} of pod {}", pod::name(pod));

    if let Some(ended) = state.terminated {
        let exit_code = ended.exit_code;
        let cause = kubelet_words(ended.reason, ended.message);
        let problem = format!("{subject} has ended with exit code {exit_code} ({cause})");
        return Err(ReconcileError::Terminal(Reason::NotRunning, problem));
    }
    if has_finished(pod) {
        let problem = format!("pod {} has finished ({})", pod::name(pod), pod::phase(pod));
        return Err(ReconcileError::Terminal(Reason::NotRunning, problem));
    }
    if let Some(waiting) = state.waiting {
        let is_hopeless = waiting.reason.as_deref().is_some_and(trouble::is_hopeless);
        let cause = kubelet_words(waiting.reason, waiting.message);
        if is_hopeless {
            let problem = format!("{subject} cannot start: {cause}");
            return Err(ReconcileError::Terminal(Reason::CannotStart, problem));
        }
        let message = format!("waiting for {subject} to start: {cause}");
        return Err(ReconcileError::Waiting(message));
    }
    if state.running.is_none() {
        let message = format!("waiting for {subject} to start");
        return Err(ReconcileError::Waiting(message));
    }
    Ok(())
}

fn has_finished(pod: &Pod) -> bool {
    matches!(pod::phase(pod), "Succeeded" | "Failed")
}

/// Joins the reason and message of a container's state, either of which may be missing.
fn kubelet_words(reason: Option<String>, message: Option<String>) -> String {
    let parts: Vec<String> = [reason, message].into_iter().flatten().collect();
    parts.join(": ")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn verdict(phase: &str, state: Value, container: &str) -> Result<(), ReconcileError> {
        let status = json!({"name": "main", "state": state, "image": "", "imageID": "", "ready": false, "restartCount": 0});
        let pod = json!({"metadata": {"name": "p"}, "spec": {"containers": [{"name": "main"}]}, "status": {"phase": phase, "containerStatuses": [status]}});
        require_running(&serde_json::from_value(pod).unwrap(), container)
    }

    #[test]
    fn each_state_is_sorted_into_go_wait_or_fail() {
        let waiting =
            |reason| json!({"waiting": {"reason": reason, "message": "the kubelet's words"}});
        assert_eq!(verdict("Running", json!({"running": {}}), "main"), Ok(()));
        assert!(matches!(
            verdict("Pending", waiting("PodInitializing"), "main"),
            Err(ReconcileError::Waiting(_))
        ));
        assert!(matches!(
            verdict("Failed", waiting("PodInitializing"), "main"),
            Err(ReconcileError::Terminal(Reason::NotRunning, _))
        ));
        assert!(matches!(
            verdict("Running", json!({"terminated": {"exitCode": 3}}), "main"),
            Err(ReconcileError::Terminal(Reason::NotRunning, _))
        ));
        let pull = "container main of pod p cannot start: ErrImagePull: the kubelet's words";
        assert_eq!(
            verdict("Pending", waiting("ErrImagePull"), "main"),
            Err(ReconcileError::Terminal(Reason::CannotStart, pull.into()))
        );
        let unknown = "pod p has no container mian; it has: main";
        assert_eq!(
            verdict("Running", json!({"running": {}}), "mian"),
            Err(ReconcileError::Terminal(Reason::NotFound, unknown.into()))
        );
    }
}
