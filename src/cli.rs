//! The commands that people run.

mod files;
mod rerun;
mod run_flags;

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
