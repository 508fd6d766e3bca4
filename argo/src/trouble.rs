//! Why a step cannot come to its pause, in the cluster's words, and what to try.

use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use stepshell_crds::Warning;

use crate::nodes::Node;
use crate::{agent, pod};

const PULL_FAILURES: [&str; 4] = [
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
];
const START_FAILURES: [&str; 3] = [
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
];
const WITHOUT_AGENT: &str = "set agent: false to use Argo's own pause, with no init container";

/// The kubelet keeps retrying after these, but a person should hear at once.
pub fn is_hopeless(waiting_reason: &str) -> bool {
    PULL_FAILURES.contains(&waiting_reason) || START_FAILURES.contains(&waiting_reason)
}

/// Whether the step will wait in this trouble until someone acts, rather than fail.
pub fn is_lasting(warning: &Warning) -> bool {
    [
        "AgentUnavailable",
        "ImageNotPulled",
        "CannotStart",
        "PodRefused",
    ]
    .contains(&warning.reason.as_str())
}

/// Whether a warning comes from here, and so explains a failure.
pub fn is_one(warning: &Warning) -> bool {
    is_lasting(warning)
        || ["KilledForMemory", "InputsNotLoaded", "InitContainerFailed"]
            .contains(&warning.reason.as_str())
}

pub fn of_pod(pod: &Pod) -> Option<Warning> {
    let status = pod.status.as_ref()?;
    let inits = status
        .init_container_statuses
        .iter()
        .flatten()
        .map(|status| (status, true));
    inits
        .chain(
            status
                .container_statuses
                .iter()
                .flatten()
                .map(|status| (status, false)),
        )
        .find_map(|(status, is_init)| of_container(pod, status, is_init))
}

fn of_container(pod: &Pod, status: &ContainerStatus, is_init: bool) -> Option<Warning> {
    let state = status.state.as_ref()?;
    let (reason, message) = match (&state.waiting, &state.terminated) {
        (Some(waiting), _) => (
            waiting
                .reason
                .as_deref()
                .filter(|reason| is_hopeless(reason))?,
            &waiting.message,
        ),
        (_, Some(ended)) if ended.exit_code != 0 => {
            (ended.reason.as_deref().unwrap_or("Error"), &ended.message)
        }
        _ => return None,
    };
    let (kind, what, advice) = match status.name.as_str() {
        agent::NAME => (
            "AgentUnavailable",
            "stepshell's agent cannot run".to_owned(),
            format!("check that its image can be pulled here and is for this node's architecture, or {WITHOUT_AGENT}"),
        ),
        name if PULL_FAILURES.contains(&reason) => (
            "ImageNotPulled",
            format!("the image of {name} cannot be pulled"),
            "try another image, with overrides.image".to_owned(),
        ),
        name if START_FAILURES.contains(&reason) => (
            "CannotStart",
            format!("container {name} cannot start"),
            "supply what it lacks, or change it with overrides".to_owned(),
        ),
        name if reason == "OOMKilled" => (
            "KilledForMemory",
            format!("container {name} was killed for memory"),
            "give it more with overrides.resources, or set a Before breakpoint and run the command by hand".to_owned(),
        ),
        "init" if is_init => (
            "InputsNotLoaded",
            "Argo could not load the step's inputs".to_owned(),
            "check its input artifacts, or re-run the whole workflow to make them again".to_owned(),
        ),
        name if is_init => (
            "InitContainerFailed",
            format!("init container {name} failed"),
            "mend it in its template and run with templateSource: Current; no breakpoint comes before it".to_owned(),
        ),
        _ => return None,
    };
    let words = [reason, message.as_deref().unwrap_or_default().trim()].join(": ");
    let words = &words[..words.floor_char_boundary(1024)];
    Some(Warning::new(
        kind,
        format!(
            "in pod {}, {what} ({}); {advice}",
            pod::name(pod),
            words.trim_end_matches([':', ' '])
        ),
    ))
}

/// A pod that admission or a quota refused shows only in its node.
pub fn of_node(node: &Node, uses_agent: bool) -> Option<Warning> {
    let is_refusal = ["is forbidden", "denied the request", "is invalid"]
        .iter()
        .any(|words| node.message.contains(words));
    let advice = if uses_agent {
        format!("; if the original was let in, {WITHOUT_AGENT}")
    } else {
        String::new()
    };
    let words = &node.message[..node.message.floor_char_boundary(1536)];
    (node.is_pod() && is_refusal).then(|| {
        Warning::new(
            "PodRefused",
            format!(
                "the cluster refused the pod of {} ({words}){advice}",
                node.display_name
            ),
        )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn diagnosis(list: &str, name: &str, state: Value) -> Option<String> {
        let status = json!({"name": name, "state": state, "image": "", "imageID": "", "ready": false, "restartCount": 0});
        of_pod(&serde_json::from_value(json!({"status": {list: [status]}})).unwrap())
            .map(|warning| warning.reason)
    }

    #[test]
    fn an_ordinary_failure_is_no_trouble_and_a_kill_for_memory_is() {
        let ended = |reason| json!({"terminated": {"exitCode": 137, "reason": reason}});
        assert_eq!(diagnosis("containerStatuses", "main", ended("Error")), None);
        assert_eq!(
            diagnosis(
                "containerStatuses",
                "main",
                json!({"waiting": {"reason": "PodInitializing"}})
            ),
            None
        );
        assert_eq!(
            diagnosis("containerStatuses", "main", ended("OOMKilled")).as_deref(),
            Some("KilledForMemory")
        );
        assert_eq!(
            diagnosis("initContainerStatuses", agent::NAME, ended("Error")).as_deref(),
            Some("AgentUnavailable")
        );
    }
}
