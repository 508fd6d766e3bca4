//! How a command is started in a container, so that it finds what the step had.

use k8s_openapi::api::core::v1::Pod;

use crate::{agent, pod};

/// How the names of our debug containers start.
pub const DEBUG_CONTAINER_PREFIX: &str = "stepshell-";

/// The command to exec in place of `words`. `greets` makes it a person's shell, which is told where it is.
pub fn command(pod: &Pod, container: &str, words: &[String], greets: bool) -> Vec<String> {
    let launcher = if agent::wraps(pod, container) {
        [agent::PROGRAM, "shell"]
            .into_iter()
            .chain(greets.then_some("--banner"))
            .chain(["--"])
            .collect()
    } else if let Some(target) = debug_target(pod, container) {
        let id = pod::container_status(pod, target)
            .and_then(|status| status.container_id.as_deref()?.rsplit('/').next());
        vec![
            "sh",
            "-c",
            include_str!("entry/beside.sh"),
            "sh",
            id.filter(|_| pod::shares_processes(pod))
                .unwrap_or_default(),
            if greets { target } else { "" },
        ]
    } else {
        Vec::new()
    };
    launcher
        .into_iter()
        .map(str::to_owned)
        .chain(words.iter().cloned())
        .collect()
}

/// A shell for our own scripts.
pub fn sh(pod: &Pod, container: &str) -> &'static str {
    if agent::wraps(pod, container) {
        agent::SHELL
    } else {
        "/bin/sh"
    }
}

/// For one of our debug containers, the container that it is beside.
pub fn debug_target<'a>(pod: &'a Pod, container: &str) -> Option<&'a str> {
    let ours = pod::ephemeral_containers(pod)
        .iter()
        .find(|one| one.name == container && container.starts_with(DEBUG_CONTAINER_PREFIX));
    ours?.target_container_name.as_deref()
}
