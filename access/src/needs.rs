//! The rights that each action takes, in the namespace where it happens.

use crate::Right;

const EXEC: Right = Right("create", "pods/exec");
const NEW_SESSION: Right = Right("create", "shellsessions.stepshell.io");
const POD: Right = Right("get", "pods");
const LOG: Right = Right("get", "pods/log");

/// The operator follows the copy in the user's name.
pub const RERUN: &[Right] = &[
    Right("create", "debugruns.stepshell.io"),
    Right("get", "debugruns.stepshell.io"),
    Right("create", "workflows.argoproj.io"),
    Right("get", "workflows.argoproj.io"),
    Right("list", "workflows.argoproj.io"),
    Right("watch", "workflows.argoproj.io"),
    Right("list", "pods"),
    Right("watch", "pods"),
    LOG,
];
pub const SHELL: &[Right] = &[NEW_SESSION, POD, EXEC];
pub const DEBUG_CONTAINER: &[Right] = &[
    NEW_SESSION,
    POD,
    EXEC,
    Right("update", "pods/ephemeralcontainers"),
];
pub const RELEASE: &[Right] = &[Right("create", "stepreleases.stepshell.io"), POD, EXEC];
pub const STOP: &[Right] = &[Right("delete", "debugruns.stepshell.io")];
pub const END_SESSION: &[Right] = &[Right("delete", "shellsessions.stepshell.io")];

pub const ALL_ACTIONS: [&[Right]; 6] = [RERUN, SHELL, DEBUG_CONTAINER, RELEASE, STOP, END_SESSION];

/// The command line waits on what it creates, which for the page the web server does.
pub const TO_FOLLOW: &[Right] = &[
    Right("list", "debugruns.stepshell.io"),
    Right("watch", "debugruns.stepshell.io"),
    Right("list", "shellsessions.stepshell.io"),
    Right("watch", "shellsessions.stepshell.io"),
    Right("list", "stepreleases.stepshell.io"),
    Right("watch", "stepreleases.stepshell.io"),
];
