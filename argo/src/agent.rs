//! How stepshell's agent shows in a pod.

use k8s_openapi::api::core::v1::Pod;

use crate::pod;

/// Of its init container and of its volume.
pub(crate) const NAME: &str = "stepshell-agent";
pub(crate) const FOLDER: &str = "/var/run/stepshell";
pub(crate) const PROGRAM: &str = "/var/run/stepshell/bin/stepshell";
pub(crate) const SHELL: &str = "/var/run/stepshell/bin/sh";

pub fn wraps(pod: &Pod, container: &str) -> bool {
    command_of(pod, container)
        .first()
        .is_some_and(|program| program == PROGRAM)
}

/// What the step itself runs in that container, without Argo's executor and our agent.
pub fn step_command(pod: &Pod, container: &str) -> Vec<String> {
    let command = command_of(pod, container);
    let own = if wraps(pod, container) {
        after_separator(command)
    } else {
        command
    };
    let arguments = pod::containers(pod)
        .iter()
        .filter(|one| one.name == container)
        .flat_map(|one| one.args.iter().flatten());
    own.iter().chain(arguments).cloned().collect()
}

fn command_of<'a>(pod: &'a Pod, container: &str) -> &'a [String] {
    let command = pod::containers(pod)
        .iter()
        .find(|one| one.name == container)
        .and_then(|one| one.command.as_deref())
        .unwrap_or_default();
    if command.get(1).is_some_and(|word| word == "emissary") {
        after_separator(command)
    } else {
        command
    }
}

fn after_separator(words: &[String]) -> &[String] {
    words
        .iter()
        .position(|word| word == "--")
        .map_or(&[], |separator| &words[separator + 1..])
}
