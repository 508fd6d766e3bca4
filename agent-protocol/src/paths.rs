//! Where things are in a step's pod: the agent's own files, and those of Argo's executor.

/// The program in the agent's image, which the init container runs.
pub const INSTALLER: &str = "/stepshell-agent";

/// Where the volume that the init container fills is mounted.
pub const FOLDER: &str = "/var/run/stepshell";
/// Holds the agent, busybox, and a link for each of busybox's programs.
pub const TOOLS: &str = "/var/run/stepshell/bin";
/// The agent, as a step's container sees it.
pub const PROGRAM: &str = "/var/run/stepshell/bin/stepshell";
pub const BUSYBOX: &str = "/var/run/stepshell/bin/busybox";
/// Busybox's shell, which is there whatever the image lacks.
pub const SHELL: &str = "/var/run/stepshell/bin/sh";
/// Holds the files that the agents of a pod's containers write as they run.
pub const STATE: &str = "/var/run/stepshell/state";

/// Where the volume that Argo's executor shares among a pod's containers is mounted.
pub const ARGO_FOLDER: &str = "/var/run/argo";
/// The step's template, as JSON.
pub const ARGO_TEMPLATE: &str = "/var/run/argo/template";
/// The source of a script template.
pub const ARGO_SCRIPT: &str = "/argo/staging/script";

/// One of the two files whose existence ends a pause.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Marker {
    Before,
    After,
}

/// The file that releases a container from a pause, be it Argo's own or the agent's.
pub fn marker(container: &str, marker: Marker) -> String {
    match marker {
        Marker::Before => executor_file(container, "before"),
        Marker::After => executor_file(container, "after"),
    }
}

/// The executor's copy of a container's stdout. It exists only if the workflow uses that output.
pub fn captured_stdout(container: &str) -> String {
    executor_file(container, "stdout")
}

/// The file in which the executor records a container's exit code, once it has ended.
pub fn exit_code(container: &str) -> String {
    executor_file(container, "exitcode")
}

/// The socket on which a container's agent waits for `stepshell again`.
pub fn socket(container: &str) -> String {
    format!("{STATE}/{container}.sock")
}

/// The file in which a container's agent describes the step for `stepshell info`.
pub fn state_file(container: &str) -> String {
    format!("{STATE}/{container}.json")
}

/// Where the next [`state_file`] is written, before it is renamed into place.
pub fn state_draft(container: &str) -> String {
    format!("{STATE}/{container}.draft")
}

/// Where a rerun's stdout is collected, until it replaces the [`captured_stdout`].
pub fn rerun_stdout(container: &str) -> String {
    format!("{STATE}/{container}.stdout")
}

fn executor_file(container: &str, name: &str) -> String {
    format!("{ARGO_FOLDER}/ctr/{container}/{name}")
}
