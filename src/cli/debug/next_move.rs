//! What becomes of a paused step when its shell exits.

use clap::ValueEnum;

use crate::cli::console::Console;
use crate::cli::signals::unless_signalled;

const QUESTION: &str =
    "[r]elease the step, [k]eep it paused, or [s]top the run without its exit handlers?";

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum NextMove {
    Release,
    Keep,
    Stop,
}

impl NextMove {
    /// With nobody there to ask, the step is kept, which loses nothing.
    pub async fn ask(console: &mut Console) -> anyhow::Result<Self> {
        if !Console::is_interactive() {
            return Ok(Self::Keep);
        }
        unless_signalled(console.ask(QUESTION, Self::from_answer)).await
    }

    /// Takes any start of a move's name.
    fn from_answer(answer: &str) -> Option<Self> {
        let answer = answer.to_lowercase();
        if answer.is_empty() {
            None
        } else if "release".starts_with(&answer) {
            Some(Self::Release)
        } else if "keep".starts_with(&answer) {
            Some(Self::Keep)
        } else if "stop".starts_with(&answer) {
            Some(Self::Stop)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_the_start_of_a_move_and_a_bare_enter_is_none() {
        for (answer, expected) in [
            ("r", Some(NextMove::Release)),
            ("Keep", Some(NextMove::Keep)),
            ("st", Some(NextMove::Stop)),
            ("", None),
            ("rerun", None),
        ] {
            assert_eq!(NextMove::from_answer(answer), expected, "{answer:?}");
        }
    }
}
