//! Bundles the page, so that a plain `cargo build` gives a whole binary. It writes only to cargo's own folder.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let work = PathBuf::from(env::var("OUT_DIR")?);
    for input in ["src", "bundle.mjs", "package.json", "package-lock.json"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let lock = fs::read("package-lock.json")?;
    if fs::read(work.join("installed")).ok().as_ref() != Some(&lock) {
        for file in ["package.json", "package-lock.json"] {
            fs::copy(file, work.join(file))?;
        }
        run(
            &work,
            "npm",
            &[
                "ci",
                "--omit=dev",
                "--ignore-scripts",
                "--no-audit",
                "--no-fund",
            ],
        )?;
        fs::write(work.join("installed"), lock)?;
    }
    fs::copy("bundle.mjs", work.join("bundle.mjs"))?;
    run(
        &work,
        "node",
        &["bundle.mjs", &env::var("CARGO_MANIFEST_DIR")?],
    )
}

fn run(folder: &Path, program: &str, arguments: &[&str]) -> Result<(), Box<dyn Error>> {
    let status = Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .status();
    let status = status.map_err(|error| {
        format!("building the page needs Node.js 20 or later, and {program} did not start: {error}")
    })?;
    if status.success() {
        Ok(())
    } else {
        Err(format!("{program} {} failed; its output is above", arguments[0]).into())
    }
}
