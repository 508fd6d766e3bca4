//! What a container's log has shown about its command.

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Evidence {
    #[default]
    NotStarted,
    /// The agent says that it waits for the first marker.
    Waiting,
    Started,
    /// The command has exited, with this code if the log tells it.
    Exited(Option<i32>),
    /// The agent has let the step go.
    Finished,
}
