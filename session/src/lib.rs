//! One terminal as a state machine, with no I/O.
