//! The init container: copies this program and busybox into the volume that the step shares.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use anyhow::Context;

use crate::paths;

/// Safe to repeat, as the kubelet may run an init container again.
pub fn run() -> anyhow::Result<()> {
    let (own, tools) = (std::env::current_exe()?, Path::new(paths::TOOLS));
    fs::remove_dir_all(tools).ok();
    // The step may run as any user.
    for (folder, mode) in [(paths::TOOLS, 0o755), (paths::STATE, 0o777)] {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {folder}"))?;
        fs::set_permissions(folder, Permissions::from_mode(mode))?;
    }
    let busybox = own.with_file_name("busybox");
    fs::copy(&own, tools.join("stepshell"))?;
    fs::copy(&busybox, tools.join("busybox")).context("cannot copy busybox")?;
    let applets = Command::new(&busybox)
        .arg("--list")
        .output()
        .context("cannot run busybox")?
        .stdout;
    for applet in String::from_utf8_lossy(&applets)
        .lines()
        .filter(|applet| *applet != "busybox")
    {
        symlink("busybox", tools.join(applet))?;
    }
    Ok(())
}
