//! Whether a container can be entered, and if not, what to tell the user.

use k8s_openapi::api::core::v1::Pod;
use stepshell_argo::{pod, trouble};
use stepshell_crds::Reason;

use crate::fault::Fault;

pub(crate) fn require_known(pod: &Pod, container: &str) -> Result<(), Fault> {
    let known = pod::container_names(pod);
    if known.contains(&container) {
        return Ok(());
    }
    Err(Fault::Terminal(
        Reason::NotFound,
        format!(
            "pod {} has no container {container}; it has: {}",
            pod::name(pod),
            known.join(", ")
        ),
    ))
}

pub(crate) fn has_ended(pod: &Pod, container: &str) -> bool {
    matches!(pod::phase(pod), "Succeeded" | "Failed")
        || pod::container_state(pod, container).is_some_and(|state| state.terminated.is_some())
}

pub(crate) fn require_running(pod: &Pod, container: &str) -> Result<(), Fault> {
    require_known(pod, container)?;
    let state = pod::container_state(pod, container)
        .cloned()
        .unwrap_or_default();
    let which = format!("container {container} of pod {}", pod::name(pod));
    let words = |reason: Option<String>, message: Option<String>| {
        Vec::from_iter(reason.into_iter().chain(message)).join(": ")
    };
    if let Some(ended) = state.terminated {
        let how = words(ended.reason, ended.message);
        return Err(Fault::Terminal(
            Reason::NotRunning,
            format!(
                "{which} has ended with exit code {} ({how})",
                ended.exit_code
            ),
        ));
    }
    if has_ended(pod, container) {
        return Err(Fault::Terminal(
            Reason::NotRunning,
            format!("pod {} has finished ({})", pod::name(pod), pod::phase(pod)),
        ));
    }
    match state.waiting {
        Some(waiting) if waiting.reason.as_deref().is_some_and(trouble::is_hopeless) => {
            Err(Fault::Terminal(
                Reason::CannotStart,
                format!(
                    "{which} cannot start: {}",
                    words(waiting.reason, waiting.message)
                ),
            ))
        }
        Some(waiting) => Err(Fault::Waiting(format!(
            "waiting for {which} to start: {}",
            words(waiting.reason, waiting.message)
        ))),
        None if state.running.is_some() => Ok(()),
        None => Err(Fault::Waiting(format!("waiting for {which} to start"))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn verdict(phase: &str, state: Value, container: &str) -> Result<(), Fault> {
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
            Err(Fault::Waiting(_))
        ));
        assert!(matches!(
            verdict("Failed", waiting("PodInitializing"), "main"),
            Err(Fault::Terminal(Reason::NotRunning, _))
        ));
        assert!(matches!(
            verdict("Running", json!({"terminated": {"exitCode": 3}}), "main"),
            Err(Fault::Terminal(Reason::NotRunning, _))
        ));
        let pull = "container main of pod p cannot start: ErrImagePull: the kubelet's words";
        assert_eq!(
            verdict("Pending", waiting("ErrImagePull"), "main"),
            Err(Fault::Terminal(Reason::CannotStart, pull.into()))
        );
        let unknown = "pod p has no container mian; it has: main";
        assert_eq!(
            verdict("Running", json!({"running": {}}), "mian"),
            Err(Fault::Terminal(Reason::NotFound, unknown.into()))
        );
    }
}
