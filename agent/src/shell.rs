//! Starting a shell, or any command, in the step's container, whatever its image lacks.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::{command, info, paths};

/// Returns only if the command did not start.
pub fn enter(shows_banner: bool, words: &[OsString]) -> u8 {
    if shows_banner {
        info::print().ok();
    }
    // The image's own programs come first.
    let path = std::env::var("PATH").unwrap_or_default();
    let path = if path.is_empty() {
        paths::TOOLS.to_owned()
    } else {
        format!("{path}:{}", paths::TOOLS)
    };
    let (program, arguments) = (&words[0], &words[1..]);
    let ours = || {
        Path::new(program)
            .file_name()
            .map(|name| Path::new(paths::TOOLS).join(name))
    };
    let error = Command::new(command::find(program).or_else(ours).unwrap_or_default())
        .args(arguments)
        .env("PATH", path)
        .exec();
    let (code, message) = command::failure(words, &error);
    eprint!("{message}");
    code
}
