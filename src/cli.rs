//! The commands that people run.

mod cluster;
mod copy;
mod files;
mod rerun;
mod run_flags;

pub use self::copy::{CopyFlags, copy};
pub use self::rerun::{RerunFlags, rerun};

/// The request itself is wrong, so the exit code is 2, as it is for a wrong flag.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

/// Names and messages come from other people, and must not drive the terminal.
pub fn as_text(text: &str) -> String {
    let is_harmless =
        |c: char| c == '\n' || !(c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'));
    text.chars().map(|c| if is_harmless(c) { c.to_string() } else { c.escape_default().to_string() }).collect()
}

/// Drops `work` on a signal that would end the process, so that what it holds is tidied up.
async fn unless_signalled<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate, mut hang_up) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    tokio::select! {
        result = work => return result,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        _ = hang_up.recv() => {}
    }
    anyhow::bail!("interrupted")
}
