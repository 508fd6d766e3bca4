//! The commands that people run.

mod cluster;
mod console;
mod copy;
mod debug;
mod doctor;
mod objects;
mod output;
mod release;
mod rerun;
mod run;
mod run_flags;
mod shell;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Re-run a workflow's failed step alone, and open a shell in it
    Debug(debug::DebugFlags),
    /// Run a copy of a workflow that stops at breakpoints
    Rerun(rerun::RerunFlags),
    /// Open a shell in a pod, or run a command there
    Shell(shell::ShellFlags),
    /// Let a paused step go on
    Release(release::ReleaseFlags),
    /// Copy a file or a folder into or out of a pod, on any image
    Cp(copy::CopyFlags),
    /// Check the installation and your rights, and say how to mend each fault
    Doctor(cluster::ClusterFlags),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Debug(flags) => debug::debug(flags).await,
            Self::Rerun(flags) => rerun::rerun(flags).await,
            Self::Shell(flags) => shell::shell(flags).await,
            Self::Release(flags) => release::release(flags).await,
            Self::Cp(flags) => copy::copy(flags).await,
            Self::Doctor(flags) => doctor::doctor(flags).await,
        }
    }
}

pub fn report(error: &anyhow::Error) -> ExitCode {
    if let Some(Exit(code)) = error.downcast_ref() {
        return ExitCode::from(*code);
    }
    say(&format!("error: {error:#}"));
    ExitCode::from(if error.is::<Refusal>() { 2 } else { 1 })
}

/// Progress and errors go to stderr, so that stdout holds only results.
fn say(line: &str) {
    use std::io::Write;
    writeln!(std::io::stderr(), "{}", as_text(line)).ok();
}

/// Ends the program with this code, and has nothing more to say.
#[derive(Debug, thiserror::Error)]
#[error("exit code {0}")]
struct Exit(u8);

/// The request itself is wrong, so the exit code is 2, as it is for a wrong flag.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

/// Names and messages come from other people, and must not drive the terminal.
fn as_text(text: &str) -> String {
    let is_harmless = |c: char| {
        c == '\n'
            || !(c.is_control()
                || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'))
    };
    text.chars()
        .map(|c| {
            if is_harmless(c) {
                c.to_string()
            } else {
                c.escape_default().to_string()
            }
        })
        .collect()
}

/// Drops `work` on a signal that would end the process, so that what it holds is tidied up.
async fn unless_signalled<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate, mut hang_up) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
        signal(SignalKind::hangup())?,
    );
    tokio::select! {
        result = work => return result,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        _ = hang_up.recv() => {}
    }
    anyhow::bail!("interrupted")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_text_keeps_a_control_character_but_the_line_break(text in r"[\x00-\x1f\x7f-\x9f\u{202e}a]{0,20}") {
            prop_assert!(as_text(&text).chars().all(|c| c == '\n' || c.is_ascii_graphic()));
        }
    }
}
