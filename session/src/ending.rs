//! How a terminal ended.
//!
//! `Report` is the driver's own account of an end that only it can see, such as an exit code or a
//! logout. The terminal keeps it until the right moment, and hands it back unread.

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct TerminalEnd<Report> {
    pub cause: Cause<Report>,
    /// The log holds output that the last client was never sent.
    pub has_unsent_output: bool,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Cause<Report> {
    /// The command ended, and then a client read all of its output or the grace ran out.
    CommandEnded {
        report: Report,
        /// The command was made to wait and the end of its output was not seen, so whatever was
        /// still queued on the way to us may be lost.
        may_have_lost_output: bool,
    },
    /// The driver ended it.
    Interrupted(Report),
    /// The client said that it is done.
    ClientLeft,
    /// No client came back within the grace.
    Abandoned,
    /// There was no input and no output for the idle timeout.
    Idle,
}

/// Whether the driver knows that it has read a command's last byte.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum OutputEnd {
    Seen,
    NotSeen,
}
