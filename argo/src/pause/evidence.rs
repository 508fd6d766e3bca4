//! What a container's log has shown about its command.

use stepshell_crds::PauseCause;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Evidence {
    #[default]
    NotStarted,
    /// In an init-less pod, the executor says that the step's inputs are still being loaded.
    LoadingInputs,
    /// The agent says that it waits for the first marker.
    Waiting,
    Started,
    /// The command has exited, with this code if the log tells it.
    Exited(Option<i32>),
    /// The agent holds the step for a cause that no exit code tells. Without a code, the command is
    /// still running.
    Faulted {
        exit_code: Option<i32>,
        cause: PauseCause,
    },
    /// The agent has let the step go.
    Finished,
}

impl Evidence {
    /// That of a pause after the command.
    pub(super) fn after(exit_code: Option<i32>, cause: Option<PauseCause>) -> Self {
        match cause {
            Some(cause) => Self::Faulted { exit_code, cause },
            None => Self::Exited(exit_code),
        }
    }
}
