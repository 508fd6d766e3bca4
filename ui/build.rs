//! Bundles the page, so that a plain `cargo build` gives a whole binary.
//!
//! It writes only to cargo's output folder: the npm packages are installed there, and `bundle.mjs`
//! runs there and leaves the `dist` folder that `embed.rs` embeds.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    for input in ["src", "bundle.mjs", "package.json", "package-lock.json"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    install_packages(&out_dir)?;
    bundle(&out_dir)
}

/// Installs the npm packages, unless those of this very lock file are there already.
fn install_packages(out_dir: &Path) -> Result<(), Box<dyn Error>> {
    let lock = fs::read("package-lock.json")?;
    // A copy of the lock file, written only once its install has succeeded.
    let installed_lock = out_dir.join("installed");
    if fs::read(&installed_lock).is_ok_and(|installed| installed == lock) {
        return Ok(());
    }

    for file in ["package.json", "package-lock.json"] {
        fs::copy(file, out_dir.join(file))?;
    }
    let flags = ["--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
    run(out_dir, "npm", "ci", &flags)?;
    fs::write(installed_lock, lock)?;
    Ok(())
}

fn bundle(out_dir: &Path) -> Result<(), Box<dyn Error>> {
    let crate_dir = env::var("CARGO_MANIFEST_DIR")?;
    fs::copy("bundle.mjs", out_dir.join("bundle.mjs"))?;
    run(out_dir, "node", "bundle.mjs", &[&crate_dir])
}

/// Runs `program task arguments…` in a folder.
fn run(folder: &Path, program: &str, task: &str, arguments: &[&str]) -> Result<(), Box<dyn Error>> {
    let mut command = Command::new(program);
    command.arg(task).args(arguments).current_dir(folder);
    let status = command.status().map_err(|error| {
        format!("building the page needs Node.js 20 or later, and {program} did not start: {error}")
    })?;
    if !status.success() {
        return Err(format!("{program} {task} failed; its output is above").into());
    }
    Ok(())
}
