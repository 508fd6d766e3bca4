//! How a command is started in a container, so that it finds what the step had.
//!
//! In a container that has the agent, it starts through the agent, which adds busybox. In one of our
//! debug containers, it starts through `beside.sh`, which borrows the target's environment.
//! Anywhere else it starts as it is.

use k8s_openapi::api::core::v1::Pod;
use stepshell_agent_protocol::arguments;
pub use stepshell_agent_protocol::arguments::Banner;
use stepshell_agent_protocol::paths;

use crate::{agent, pod};

/// How the names of our debug containers start.
pub const DEBUG_CONTAINER_PREFIX: &str = "stepshell-";

const BESIDE_SCRIPT: &str = include_str!("entry/beside.sh");

/// The command to exec in place of `words`.
///
/// A person's shell is shown a banner first, which tells them where they are.
pub fn command(pod: &Pod, container: &str, words: &[String], banner: Banner) -> Vec<String> {
    let mut command = wrapper(pod, container, banner);
    command.extend_from_slice(words);
    command
}

/// The shell with which to run our own scripts in a container.
pub fn sh(pod: &Pod, container: &str) -> &'static str {
    if agent::wraps(pod, container) {
        paths::SHELL
    } else {
        "/bin/sh"
    }
}

/// For one of our debug containers, the container that it is beside.
pub fn debug_target<'a>(pod: &'a Pod, container: &str) -> Option<&'a str> {
    if !container.starts_with(DEBUG_CONTAINER_PREFIX) {
        return None;
    }
    let ours = pod::ephemeral_containers(pod)
        .iter()
        .find(|ephemeral| ephemeral.name == container)?;
    ours.target_container_name.as_deref()
}

fn wrapper(pod: &Pod, container: &str, banner: Banner) -> Vec<String> {
    if agent::wraps(pod, container) {
        return arguments::shell_wrapper(banner);
    }
    match debug_target(pod, container) {
        Some(target) => beside_wrapper(pod, target, banner),
        None => Vec::new(),
    }
}

fn beside_wrapper(pod: &Pod, target: &str, banner: Banner) -> Vec<String> {
    // Unless the pod shares processes, the target's is number 1, and needs no search.
    let id_to_search_for = if pod::shares_processes(pod) {
        runtime_id(pod, target).unwrap_or_default()
    } else {
        ""
    };
    let name_in_banner = match banner {
        Banner::Shown => target,
        Banner::Hidden => "",
    };
    let words = [
        "sh",
        "-c",
        BESIDE_SCRIPT,
        "sh",
        id_to_search_for,
        name_in_banner,
    ];
    words.map(str::to_owned).into()
}

/// The id that the runtime gave a container, without its `containerd://`.
fn runtime_id<'a>(pod: &'a Pod, container: &str) -> Option<&'a str> {
    let status = pod::container_status(pod, container)?;
    status.container_id.as_deref()?.rsplit('/').next()
}
