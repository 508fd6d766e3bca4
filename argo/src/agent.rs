//! How stepshell's agent shows in a pod.
//!
//! A container's command has up to three layers: `argoexec emissary … -- stepshell run … -- COMMAND`.

use k8s_openapi::api::core::v1::Pod;
use stepshell_agent_protocol::arguments::SEPARATOR;
use stepshell_agent_protocol::paths;

use crate::pod;

/// The name of the agent's init container, and of its volume.
pub(crate) const NAME: &str = "stepshell-agent";

/// Whether a container's command runs under the agent.
pub fn wraps(pod: &Pod, container: &str) -> bool {
    let container = pod::container(pod, container);
    let command = container.and_then(|container| container.command.as_deref());
    starts_with_agent(without_executor(command.unwrap_or_default()))
}

/// The command and arguments that the step itself runs, without Argo's executor and our agent.
pub fn step_command(pod: &Pod, container: &str) -> Vec<String> {
    let Some(container) = pod::container(pod, container) else {
        return Vec::new();
    };
    let mut command = without_executor(container.command.as_deref().unwrap_or_default());
    if starts_with_agent(command) {
        command = after_separator(command);
    }
    let arguments = container.args.as_deref().unwrap_or_default();
    [command, arguments].concat()
}

fn starts_with_agent(command: &[String]) -> bool {
    command
        .first()
        .is_some_and(|program| program == paths::PROGRAM)
}

fn without_executor(command: &[String]) -> &[String] {
    match command {
        [_, subcommand, ..] if subcommand == "emissary" => after_separator(command),
        _ => command,
    }
}

fn after_separator(words: &[String]) -> &[String] {
    match words.iter().position(|word| word == SEPARATOR) {
        Some(separator) => &words[separator + 1..],
        None => &[],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_steps_own_command_is_found_under_each_wrapper() {
        let executor = "/var/run/argo/argoexec emissary --loglevel info -- ";
        let agent = "/var/run/stepshell/bin/stepshell run --after -- ";
        let table = [
            (String::new(), false),
            (executor.to_owned(), false),
            (format!("{executor}{agent}"), true),
        ];
        for (wrappers, has_agent) in table {
            let command = format!("{wrappers}grep -- x");
            let command: Vec<&str> = command.split(' ').collect();
            let container = json!({"name": "main", "command": command, "args": ["file"]});
            let pod = serde_json::from_value(json!({"spec": {"containers": [container]}})).unwrap();
            assert_eq!(step_command(&pod, "main"), ["grep", "--", "x", "file"]);
            assert_eq!(wraps(&pod, "main"), has_agent);
            assert!(!wraps(&pod, "other"));
        }
    }
}
