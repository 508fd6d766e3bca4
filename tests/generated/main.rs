//! Files that are generated from the Rust sources must match them. `make generate` rewrites them.
#![cfg(test)]

mod reasons;
mod resources;
mod values;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Runs the binary, and returns what it printed.
fn stepshell(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_stepshell"))
        .args(arguments)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Fails unless the file has this content. Under `make generate`, it writes the file first.
fn assert_current(file: &str, content: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if env::var_os("STEPSHELL_REGENERATE").is_some() {
        fs::write(&path, content).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == content,
        "{file} is out of date; run make generate"
    );
}

#[test]
fn the_chart_holds_the_binarys_manifests() {
    assert_current(
        "helm/stepshell/files/crds.yaml",
        &stepshell(&["manifests", "--only", "crds"]),
    );
    assert_current(
        "helm/stepshell/files/guard.yaml",
        &stepshell(&["manifests", "--only", "policy"]),
    );
    assert_current(
        "helm/stepshell/files/guard-openshift.yaml",
        &stepshell(&["manifests", "--only=policy", "--operator.guard=openshift"]),
    );
}

/// Like `assert_current`, for a page of the reference.
fn assert_page_current(file: &str, title: &str, body: &str) {
    assert_current(
        file,
        &format!("# {title}\n\n<!-- Written by `make generate`. -->\n\n{body}"),
    );
}

#[test]
fn the_chart_schema_and_its_page_follow_values_yaml() {
    let settings = values::settings(include_str!("../../helm/stepshell/values.yaml"));
    assert_current(
        "helm/stepshell/values.schema.json",
        &values::schema(&settings),
    );
    assert_page_current(
        "docs/reference/values.md",
        "Chart values",
        &values::page(&settings),
    );
}

#[test]
fn the_openapi_document_follows_the_code() {
    assert_current(
        "docs/reference/openapi.json",
        &format!("{:#}\n", stepshell_frontend_server::openapi_document()),
    );
}

#[test]
fn the_reference_pages_follow_the_code() {
    assert_page_current(
        "docs/reference/resources.md",
        "Resources of `stepshell.io/v1alpha1`",
        &resources::page(),
    );
    assert_page_current(
        "docs/reference/reasons.md",
        "Conditions and reasons",
        &reasons::page(),
    );
    assert_page_current(
        "docs/reference/flags.md",
        "Flags",
        &format!("```text\n{}```\n", stepshell(&["-h"])),
    );
    let sections: Vec<String> = command_names()
        .iter()
        .map(|command| {
            format!(
                "## {command}\n\n```text\n{}```\n",
                stepshell(&[command, "-h"])
            )
        })
        .collect();
    assert_page_current(
        "docs/reference/commands.md",
        "Commands",
        &sections.join("\n"),
    );
}

/// The subcommands that the help lists, less the two servers, whose flags have a page of their own.
fn command_names() -> Vec<String> {
    let help = stepshell(&["-h"]);
    let listing = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    listing
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.strip_prefix("  "))
        .filter(|line| !line.starts_with(' '))
        .filter_map(|line| line.split(' ').next())
        .filter(|name| !["frontend-server", "operator", "help"].contains(name))
        .map(str::to_owned)
        .collect()
}
