//! Reading a pod as Argo builds it.

use k8s_openapi::api::core::v1::{
    Container, ContainerState, ContainerStatus, EphemeralContainer, Pod,
};

use crate::labels;

/// The volume that holds the executor's marker files.
pub const RUN_VOLUME: &str = "var-run-argo";
pub const RUN_FOLDER: &str = "/var/run/argo";

pub fn name(pod: &Pod) -> &str {
    pod.metadata.name.as_deref().unwrap_or_default()
}

pub fn phase(pod: &Pod) -> &str {
    pod.status
        .as_ref()
        .and_then(|status| status.phase.as_deref())
        .unwrap_or("Pending")
}

pub fn annotation<'a>(pod: &'a Pod, key: &str) -> Option<&'a str> {
    pod.metadata
        .annotations
        .as_ref()?
        .get(key)
        .map(String::as_str)
}

pub fn workflow(pod: &Pod) -> Option<&str> {
    pod.metadata
        .labels
        .as_ref()?
        .get(labels::WORKFLOW)
        .map(String::as_str)
}

/// Anyone can set the workflow label, and names are reused, so ownership goes by UID.
pub fn belongs_to(pod: &Pod, workflow_uid: &str) -> bool {
    pod.metadata
        .owner_references
        .iter()
        .flatten()
        .any(|owner| owner.uid == workflow_uid)
}

pub fn containers(pod: &Pod) -> &[Container] {
    pod.spec.as_ref().map_or(&[], |spec| &spec.containers)
}

pub fn init_containers(pod: &Pod) -> &[Container] {
    pod.spec
        .as_ref()
        .and_then(|spec| spec.init_containers.as_deref())
        .unwrap_or_default()
}

pub fn ephemeral_containers(pod: &Pod) -> &[EphemeralContainer] {
    pod.spec
        .as_ref()
        .and_then(|spec| spec.ephemeral_containers.as_deref())
        .unwrap_or_default()
}

/// Of every kind: ordinary, init and ephemeral.
pub fn container_names(pod: &Pod) -> Vec<&str> {
    let lasting = containers(pod)
        .iter()
        .chain(init_containers(pod))
        .map(|container| container.name.as_str());
    lasting
        .chain(
            ephemeral_containers(pod)
                .iter()
                .map(|container| container.name.as_str()),
        )
        .collect()
}

/// Whether Argo's executor runs in this pod, so that a marker file means something.
pub fn is_step(pod: &Pod) -> bool {
    pod.spec
        .iter()
        .flat_map(|spec| spec.volumes.iter().flatten())
        .any(|volume| volume.name == RUN_VOLUME)
}

pub(crate) fn value_of<'a>(container: &'a Container, variable: &str) -> Option<&'a str> {
    container
        .env
        .iter()
        .flatten()
        .rfind(|entry| entry.name == variable)?
        .value
        .as_deref()
}

/// The step's template, with its variables filled in, unless it was too large to be kept in the pod.
pub(crate) fn template(pod: &Pod) -> Option<serde_json::Value> {
    init_containers(pod)
        .iter()
        .chain(containers(pod))
        .find_map(|holder| serde_json::from_str(value_of(holder, "ARGO_TEMPLATE")?).ok())
}

/// Then a debug container's process 1 is not its target's.
pub fn shares_processes(pod: &Pod) -> bool {
    pod.spec.as_ref().is_some_and(|spec| {
        spec.share_process_namespace == Some(true) || spec.host_pid == Some(true)
    })
}

/// The default-container annotation, else `main`, else the first.
pub fn default_container(pod: &Pod) -> &str {
    let names = || {
        containers(pod)
            .iter()
            .map(|container| container.name.as_str())
    };
    let mut preferred = annotation(pod, labels::DEFAULT_CONTAINER)
        .into_iter()
        .chain(["main"]);
    preferred
        .find(|wanted| names().any(|name| name == *wanted))
        .or_else(|| names().next())
        .unwrap_or_default()
}

/// Of a container of any kind: ordinary, init or ephemeral.
pub fn container_status<'a>(pod: &'a Pod, container: &str) -> Option<&'a ContainerStatus> {
    let status = pod.status.as_ref()?;
    let lists = [
        &status.container_statuses,
        &status.init_container_statuses,
        &status.ephemeral_container_statuses,
    ];
    lists
        .into_iter()
        .flatten()
        .flatten()
        .find(|status| status.name == container)
}

pub fn container_state<'a>(pod: &'a Pod, container: &str) -> Option<&'a ContainerState> {
    container_status(pod, container)?.state.as_ref()
}

pub fn is_running(pod: &Pod, container: &str) -> bool {
    container_state(pod, container).is_some_and(|state| state.running.is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_default_container_is_the_annotated_one_then_main_then_the_first() {
        for (annotated, names, expected) in [
            ("b", ["main", "b"], "b"),
            ("gone", ["wait", "main"], "main"),
            ("gone", ["x", "y"], "x"),
        ] {
            let pod = json!({
                "metadata": {"annotations": {labels::DEFAULT_CONTAINER: annotated}},
                "spec": {"containers": names.map(|name| json!({"name": name}))},
            });
            assert_eq!(
                default_container(&serde_json::from_value(pod).unwrap()),
                expected
            );
        }
    }
}
