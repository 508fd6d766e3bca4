//! Starting the step's command exactly as Argo's executor would have.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::fs::Access;

/// They are there for the agent and the executor, and the original did not have them.
const ADDED_VARIABLES: [&str; 5] = [
    "ARGO_DEBUG_PAUSE_AFTER",
    "STEPSHELL_INPUT_",
    "STEPSHELL_PAUSE_ON_FAILURE",
    "STEPSHELL_POD_UID",
    "STEPSHELL_STEP",
];

/// It leads a process group of its own, so that each signal reaches it once: from us.
pub fn spawn(words: &[OsString], output: fn() -> Stdio) -> io::Result<Child> {
    let (program, arguments) = words.split_first().ok_or(ErrorKind::NotFound)?;
    let mut command = Command::new(find(program).ok_or(ErrorKind::NotFound)?);
    for (name, _) in std::env::vars_os().filter(|(name, _)| {
        ADDED_VARIABLES
            .iter()
            .any(|added| name.as_encoded_bytes().starts_with(added.as_bytes()))
    }) {
        command.env_remove(name);
    }
    command
        .args(arguments)
        .process_group(0)
        .stdout(output())
        .stderr(output())
        .spawn()
}

/// The executor passes the whole path as the program's own name.
pub fn find(program: &OsStr) -> Option<PathBuf> {
    if program.as_encoded_bytes().contains(&b'/') {
        return Path::new(program).exists().then(|| program.into());
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok())
}

/// A shell's exit code and words for a command that did not start.
pub fn failure(words: &[OsString], error: &io::Error) -> (u8, String) {
    let program = words
        .first()
        .map(|program| program.to_string_lossy())
        .unwrap_or_default();
    match error.kind() {
        ErrorKind::NotFound => (
            127,
            format!("stepshell: {program:?}, or the interpreter that it names, was not found\n"),
        ),
        _ => (126, format!("stepshell: cannot run {program:?}: {error}\n")),
    }
}

pub fn exit_code(status: io::Result<ExitStatus>) -> u8 {
    let code = status
        .ok()
        .and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
    code.and_then(|code| code.try_into().ok())
        .unwrap_or(u8::MAX)
}
