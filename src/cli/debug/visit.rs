//! One visit to a paused step: its last output, then a shell in it.

use anyhow::bail;
use stepshell_access::{ContainerAddress, Outcome};
use stepshell_argo::output;
use stepshell_client::Client;
use stepshell_crds::{DebugContainer, ObjectReference, PausedContainer, ShellSessionSpec};

use crate::cli::console::Console;
use crate::cli::messages::say;
use crate::cli::terminal;

const LOG_LINES: usize = 15;
const MAX_LOG_LINE_CHARS: usize = 500;

/// Returns when the shell exits, whatever its exit code.
pub async fn visit(
    client: &Client,
    pause: &PausedContainer,
    console: &mut Console,
) -> anyhow::Result<()> {
    say_last_output(client, pause).await;

    // Without the agent, an image with no shell needs a debug container.
    for debug in [None, Some(DebugContainer::default())] {
        let spec = ShellSessionSpec {
            pod_ref: ObjectReference::named(&pause.pod),
            container: Some(pause.container.clone()),
            debug,
            ..Default::default()
        };
        match terminal::run_session(client, spec, console).await? {
            Outcome::NoSuchProgram(_) => say("the image has no shell"),
            outcome => {
                terminal::exit_code(outcome)?;
                return Ok(());
            }
        }
    }
    bail!("the debug image has none either; an administrator can set --debug.image to one that has")
}

/// A courtesy, so a log that cannot be read does not keep anyone from the shell.
async fn say_last_output(client: &Client, pause: &PausedContainer) {
    let container = ContainerAddress {
        namespace: &client.namespace,
        pod: &pause.pod,
        container: &pause.container,
    };
    let lines = LOG_LINES + output::ROOM_FOR_FOREIGN_LINES;
    let Ok(log) = client.actor.browsing().log_text(container, lines).await else {
        return;
    };
    for line in output::last_own_lines(&log, LOG_LINES) {
        let line = output::shortened(line, MAX_LOG_LINE_CHARS);
        say(&format!("  | {}", line.replace('\t', " ")));
    }
}
