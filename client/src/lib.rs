//! What a user does, once for the page and the command line.
