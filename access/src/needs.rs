//! The rights that each action takes, in the namespace where it happens.

use crate::review::Right;

const EXEC: Right = Right("create", "pods/exec");
const NEW_SESSION: Right = Right("create", "shellsessions.stepshell.io");
const GET_POD: Right = Right("get", "pods");
const GET_LOG: Right = Right("get", "pods/log");

/// To re-run a workflow. The operator follows the copy in the user's name.
pub const RERUN: &[Right] = &[
    Right("create", "debugruns.stepshell.io"),
    Right("get", "debugruns.stepshell.io"),
    Right("create", "workflows.argoproj.io"),
    Right("get", "workflows.argoproj.io"),
    Right("list", "workflows.argoproj.io"),
    Right("watch", "workflows.argoproj.io"),
    Right("list", "pods"),
    Right("watch", "pods"),
    GET_LOG,
];
/// To open a shell in a container.
pub const SHELL: &[Right] = &[NEW_SESSION, GET_POD, EXEC];
/// To open a shell in a debug container.
pub const DEBUG_CONTAINER: &[Right] = &[
    NEW_SESSION,
    GET_POD,
    EXEC,
    Right("update", "pods/ephemeralcontainers"),
];
/// To let a paused step go on.
pub const RELEASE: &[Right] = &[Right("create", "stepreleases.stepshell.io"), GET_POD, EXEC];
/// To stop a debug run.
pub const STOP: &[Right] = &[Right("delete", "debugruns.stepshell.io")];
/// To end a session from outside it.
pub const END_SESSION: &[Right] = &[Right("delete", "shellsessions.stepshell.io")];

pub const ALL_ACTIONS: [&[Right]; 6] = [RERUN, SHELL, DEBUG_CONTAINER, RELEASE, STOP, END_SESSION];

/// What the command line needs besides, to wait on the objects that it creates. For the page, the
/// web server does that waiting under its own account.
pub const TO_FOLLOW: &[Right] = &[
    Right("list", "debugruns.stepshell.io"),
    Right("watch", "debugruns.stepshell.io"),
    Right("list", "shellsessions.stepshell.io"),
    Right("watch", "shellsessions.stepshell.io"),
    Right("list", "stepreleases.stepshell.io"),
    Right("watch", "stepreleases.stepshell.io"),
];
