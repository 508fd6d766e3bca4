//! What the lifecycle decides: an [`Action`] for the supervisor, or a [`Refusal`] for an asker.

use stepshell_agent_protocol::{Cause, Phase};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Publish(Report),
    /// Log the latest report again, if the command has left anything that could print over it.
    Remind,
    MakeScriptEditable,
    StartAttempt,
    SignalAttempt(i32),
    /// End the attempt that is still running, and all that it started.
    EndAttempt,
    OnRerun(RerunAction),
    /// Hang up on the asker, and remove what the rerun left.
    CloseRerun,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RerunAction {
    /// Hang up on the asker, and send the command this signal.
    Interrupt(i32),
    Kill,
    /// Make the rerun's stdout the step's.
    AdoptOutput,
    TellExitCode(u8),
}

/// Where the step stands, for shells and the operator to know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Report {
    /// Grows with each report.
    pub sequence: u64,
    pub phase: Phase,
    pub runs: u32,
    pub exit_code: Option<u8>,
    pub cause: Option<Cause>,
}

/// Why `stepshell again` gets no run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    NotStarted,
    StillRunning,
    WaitingToRetry,
    AnotherRerun,
    Ended,
}

impl Refusal {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NotStarted => "the command has not run yet; release the step to start it",
            Self::StillRunning => "the step's command is still running",
            Self::WaitingToRetry => "the step is waiting to retry",
            Self::AnotherRerun => {
                "another 'stepshell again' is running; wait for it, or interrupt it"
            }
            Self::Ended => "the step has ended",
        }
    }
}
