//! All that the agent and the rest of stepshell agree on, with no I/O.
