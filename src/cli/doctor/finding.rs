//! The result of one check.

use std::fmt::Display;

pub enum Finding {
    Fine(String),
    /// Something works less well, or could not be checked.
    Doubt(String),
    Fault {
        problem: String,
        fix: String,
    },
}

impl Finding {
    pub fn fault(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::Fault {
            problem: problem.into(),
            fix: fix.into(),
        }
    }

    pub fn unchecked(error: impl Display) -> Self {
        Self::Doubt(format!("could not be checked: {error}"))
    }

    /// How it is printed, for the part that was checked.
    pub fn line(&self, part: &str) -> String {
        match self {
            Self::Fine(words) => format!("ok    {part}: {words}"),
            Self::Doubt(words) => format!("note  {part}: {words}"),
            Self::Fault { problem, fix } => format!("FAULT {part}: {problem}\n      fix: {fix}"),
        }
    }
}
