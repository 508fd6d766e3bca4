//! Every released way to write a flag is still parsed, and each keeps its default and its variable.
//!
//! The binary really runs, with a kubeconfig that does not exist, so it stops just after parsing.

use std::fs;
use std::process::{Command, Output};

use serde::Deserialize;

use crate::fixtures::{Release, assert_caught, yaml};

/// The files that a dry run can be given, as `w.yaml` and `t.yaml`.
const WORKFLOW: &str = "
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: w}
spec: {entrypoint: step, templates: [{name: step, container: {image: a, command: [b]}}]}";
const TEMPLATE: &str = "
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: t}
spec: {templates: []}";

/// The content of `flags.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Flags {
    groups: Vec<Group>,
    /// Whole command lines, for what is no flag: arguments, subcommands and their order.
    lines: Vec<String>,
}

/// Flags that several commands share. A command comes with the arguments that it requires.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    commands: Vec<String>,
    flags: Vec<Flag>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Flag {
    /// The long name, then its short form and aliases.
    names: Vec<String>,
    /// All its values where they are a closed set, and otherwise one of each shape.
    values: Vec<String>,
    /// It may be given with no value.
    bare: bool,
    /// Its value must follow `=`, and cannot be the next word.
    needs_equals: bool,
    repeats: bool,
    /// Other flags that it requires.
    with: Vec<String>,
    /// As the help gives it, with VERSION for the binary's own.
    default: Option<String>,
    variable: Option<String>,
}

#[test]
fn every_flag_is_still_parsed_and_keeps_its_default_and_variable() {
    for release in Release::all() {
        let mut breaks = Vec::new();
        for group in release.document::<Flags>("flags.yaml").groups {
            for command in &group.commands {
                breaks.extend(command_breaks(command, &group.flags));
            }
        }
        release.assert_unbroken(&breaks);
    }
}

#[test]
fn every_command_line_is_still_parsed() {
    for release in Release::all() {
        let lines = release.document::<Flags>("flags.yaml").lines;
        let refusals = lines.iter().filter_map(|line| refusal(line, &[]));
        release.assert_unbroken(&Vec::from_iter(refusals));
    }
}

fn command_breaks(command: &str, flags: &[Flag]) -> Vec<String> {
    let help = String::from_utf8(run(command, &["-h".to_owned()]).stdout).unwrap();
    let mut breaks = Vec::new();
    for flag in flags {
        for spelling in flag.spellings() {
            breaks.extend(refusal(command, &[spelling, flag.with.clone()].concat()));
        }
        let name = &flag.names[0];
        // The help of `rerun` puts the variable's value after an `=`.
        let entry = help_entry(&help, name).replace("=]", "]");
        for note in flag.notes() {
            if !entry.contains(&note) {
                breaks.push(format!("{command} {name} no longer has {note}"));
            }
        }
    }
    breaks
}

impl Flag {
    /// Each way to write the flag, as words.
    fn spellings(&self) -> Vec<Vec<String>> {
        let mut spellings = Vec::new();
        for name in &self.names {
            if self.bare {
                spellings.push(vec![name.clone()]);
            }
            for value in &self.values {
                spellings.push(vec![format!("{name}={value}")]);
            }
            let Some(value) = self.values.first() else {
                continue;
            };
            if !self.needs_equals {
                spellings.push(vec![name.clone(), value.clone()]);
            }
            if self.repeats {
                spellings.push(vec![format!("{name}={value}"); 2]);
            }
        }
        spellings
    }

    /// What the help must say about the flag.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(default) = &self.default {
            let default = default.replace("VERSION", env!("CARGO_PKG_VERSION"));
            notes.push(format!("[default: {default}]"));
        }
        if let Some(variable) = &self.variable {
            notes.push(format!("[env: {variable}]"));
        }
        notes
    }
}

/// The lines of the help from the one that names this flag to the one that names the next.
fn help_entry(help: &str, name: &str) -> String {
    let is_heading = |line: &str| line.trim_start().starts_with('-');
    let mut entry = String::new();
    let mut is_inside = false;
    for line in help.lines() {
        if is_heading(line) {
            is_inside = line.split([' ', '[']).any(|word| word == name);
        }
        if is_inside {
            entry.push_str(line);
        }
    }
    entry
}

/// What the binary says if it takes the command line for wrong, which it tells by exit code 2.
fn refusal(command: &str, words: &[String]) -> Option<String> {
    let output = run(command, words);
    if matches!(output.status.code(), Some(0 | 1)) {
        return None;
    }
    let error = String::from_utf8_lossy(&output.stderr);
    let first_line = error.lines().next().unwrap_or_default();
    Some(format!("{command} {}: {first_line}", words.join(" ")))
}

fn run(command: &str, words: &[String]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("w.yaml"), WORKFLOW).unwrap();
    fs::write(folder.path().join("t.yaml"), TEMPLATE).unwrap();
    Command::new(env!("CARGO_BIN_EXE_stepshell"))
        .args(command.split(' ').skip(1))
        .args(words)
        .current_dir(&folder)
        .env_clear()
        .env("KUBECONFIG", "missing")
        .env("STEPSHELL_KUBECONFIG", "missing")
        .output()
        .unwrap()
}

#[test]
fn each_way_to_break_a_flag_is_caught() {
    // Each row is a flag that this binary does not have, as if a release had.
    let table = "
        {names: [--gone], bare: true} | '--gone'
        {names: [--log.level, -l], values: [info]} | '-l'
        {names: [--log.level, --verbosity], values: [info]} | '--verbosity'
        {names: [--log.level], values: [info, loud]} | 'loud'
        {names: [--log.level], bare: true} | a value is required
        {names: [--log.level], values: [info], repeats: true} | multiple times
        {names: [--log.level], default: 'true'} | no longer has [default: true]
        {names: [--log.level], variable: STEPSHELL_LOG} | no longer has [env: STEPSHELL_LOG]";
    for row in table.trim().lines() {
        let (flag, words) = row.trim().split_once(" | ").unwrap();
        let flag = Flag::deserialize(yaml(flag)).unwrap();
        assert_caught(&command_breaks("stepshell operator", &[flag]), words);
    }
    assert!(refusal("stepshell gone", &[]).is_some());
}
