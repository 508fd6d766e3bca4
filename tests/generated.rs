//! Files that are generated from the Rust sources must match them. `make generate` rewrites them.
#![cfg(test)]

use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn stepshell(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_stepshell")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn assert_current(file: &str, content: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if env::var_os("STEPSHELL_REGENERATE").is_some() {
        fs::write(&path, content).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == content, "{file} is out of date; run make generate");
}

#[test]
fn the_chart_holds_the_binarys_manifests() {
    assert_current("helm/stepshell/files/crds.yaml", &stepshell(&["manifests", "--only", "crds"]));
    assert_current("helm/stepshell/files/guard.yaml", &stepshell(&["manifests", "--only", "policy"]));
}
