//! The init container: copies this program and busybox into the volume that the step shares.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use anyhow::Context;
use stepshell_agent_protocol::paths;

// The step may run as any user.
const READABLE_BY_ALL: u32 = 0o755;
const WRITABLE_BY_ALL: u32 = 0o777;

/// Fills the volume. It is safe to repeat, as the kubelet may run an init container again.
pub fn run() -> anyhow::Result<()> {
    let agent = std::env::current_exe()?;
    let busybox = agent.with_file_name("busybox");

    fs::remove_dir_all(paths::TOOLS).ok();
    create_folder(paths::TOOLS, READABLE_BY_ALL)?;
    create_folder(paths::STATE, WRITABLE_BY_ALL)?;

    fs::copy(&agent, paths::PROGRAM)?;
    fs::copy(&busybox, paths::BUSYBOX).context("cannot copy busybox")?;
    link_applets(&busybox)
}

fn create_folder(folder: &str, mode: u32) -> anyhow::Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {folder}"))?;
    fs::set_permissions(folder, Permissions::from_mode(mode))?;
    Ok(())
}

/// Makes a link for each program that busybox can act as, such as `sh` and `ls`.
fn link_applets(busybox: &Path) -> anyhow::Result<()> {
    let listing = Command::new(busybox)
        .arg("--list")
        .output()
        .context("cannot run busybox")?;
    for applet in String::from_utf8_lossy(&listing.stdout).lines() {
        if applet != "busybox" {
            symlink("busybox", Path::new(paths::TOOLS).join(applet))?;
        }
    }
    Ok(())
}
