//! The text that greets a person in a step's shell: a headline, a table of details, and advice.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use stepshell_agent_protocol::{Phase, escape_for_terminal, paths, variables};

use crate::state::State;

/// A banner should leave room for the prompt.
const MAX_LINE_CHARS: usize = 300;

/// One of the container's environment variables.
pub struct Variable {
    pub name: String,
    pub value: String,
}

/// Writes the banner. Parameters and commands come from other people, so each line is escaped.
pub fn render(state: &State, template: &Value, environment: &[Variable], now: Timestamp) -> String {
    let step = value_of(environment, variables::STEP).unwrap_or("this step");
    let mut lines = vec![headline(step, state)];
    lines.extend(command_rows(state));
    lines.extend(parameter_rows(environment));
    lines.extend(file_rows(template));
    lines.extend(time_left_row(environment, now));
    if state.phase == Phase::After {
        lines.push(advice(state.exit_code));
    }
    lines.iter().map(|line| printable(line)).collect()
}

fn headline(step: &str, state: &State) -> String {
    let situation = match (state.phase, state.exit_code) {
        (Phase::Before, _) => "paused before its command".to_owned(),
        (Phase::After, Some(code)) if state.runs > 1 => {
            format!("paused, with exit code {code} from run {}", state.runs)
        }
        (Phase::After, Some(code)) => format!("paused, with exit code {code}"),
        _ => "running".to_owned(),
    };
    format!("stepshell: {step} is {situation}")
}

fn command_rows(state: &State) -> Vec<String> {
    let words = state.command.iter().map(String::as_str);
    let mut rows = vec![row("command", &shlex::try_join(words).unwrap_or_default())];
    if state.command.iter().any(|word| word == paths::ARGO_SCRIPT) {
        let script = format!("{} (you can edit it)", paths::ARGO_SCRIPT);
        rows.push(row("script", &script));
    }
    rows.push(row("directory", &state.directory));
    rows
}

fn parameter_rows(environment: &[Variable]) -> Vec<String> {
    environment
        .iter()
        .filter(|variable| variable.name.starts_with(variables::INPUT_PREFIX))
        .map(|variable| row("input", &variable.value))
        .collect()
}

/// A row for each input and output that is a file.
fn file_rows(template: &Value) -> Vec<String> {
    let mut rows = Vec::new();
    for artifact in items(&template["inputs"]["artifacts"]) {
        rows.extend(file_row("input", artifact, &artifact["path"]));
    }
    for parameter in items(&template["outputs"]["parameters"]) {
        rows.extend(file_row(
            "output",
            parameter,
            &parameter["valueFrom"]["path"],
        ));
    }
    for artifact in items(&template["outputs"]["artifacts"]) {
        rows.extend(file_row("output", artifact, &artifact["path"]));
    }
    rows
}

fn file_row(label: &str, item: &Value, path: &Value) -> Option<String> {
    let name = item["name"].as_str()?;
    let path = path.as_str()?;
    Some(row(label, &format!("{name} at {path}")))
}

fn time_left_row(environment: &[Variable], now: Timestamp) -> Option<String> {
    let deadline = value_of(environment, variables::ARGO_DEADLINE)?;
    let deadline: Timestamp = deadline.parse().ok()?;
    if deadline <= now {
        return None;
    }
    let whole_minutes = SignedDuration::from_mins(deadline.duration_since(now).as_mins());
    Some(row("time left", &format!("{whole_minutes:#}")))
}

fn advice(exit_code: Option<u8>) -> String {
    let next = match exit_code {
        Some(0) => "Copy out what you need, then release the step from outside this shell.",
        _ => "Try a fix, then run 'stepshell again'.",
    };
    format!("{next} This is a copy: the original workflow stays as it was.")
}

fn row(label: &str, text: &str) -> String {
    format!("  {label:<10} {text}")
}

/// Cuts a line to its limit, escapes it, and ends it.
fn printable(line: &str) -> String {
    match line.char_indices().nth(MAX_LINE_CHARS) {
        Some((cut, _)) => escape_for_terminal(&line[..cut]) + "...\n",
        None => escape_for_terminal(line) + "\n",
    }
}

fn value_of<'a>(environment: &'a [Variable], name: &str) -> Option<&'a str> {
    let variable = environment.iter().find(|variable| variable.name == name)?;
    Some(&variable.value)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn variable(name: &str, value: &str) -> Variable {
        Variable {
            name: name.to_owned(),
            value: value.to_owned(),
        }
    }

    #[test]
    fn the_banner_is_short_and_holds_no_escape_sequence() {
        let state = State {
            phase: Phase::After,
            runs: 2,
            exit_code: Some(3),
            command: vec!["echo".into(), "x".repeat(9000)],
            directory: "/".into(),
        };
        let environment = [
            variable("STEPSHELL_INPUT_0", "a = \x1b[2J\n"),
            variable("ARGO_DEADLINE", "1970-01-01T01:30:20Z"),
        ];
        let banner = render(&state, &Value::Null, &environment, Timestamp::UNIX_EPOCH);
        for words in [
            "exit code 3 from run 2",
            r"a = \u{1b}[2J\n",
            "time left  1h 30m\n",
        ] {
            assert!(banner.contains(words) && banner.len() < 700, "{banner}");
        }
    }

    #[test]
    fn the_banner_names_the_script_and_each_file() {
        let state = State {
            phase: Phase::Before,
            runs: 0,
            exit_code: None,
            command: vec!["sh".into(), paths::ARGO_SCRIPT.into()],
            directory: "/work".into(),
        };
        let template = json!({
            "inputs": {"artifacts": [{"name": "rows", "path": "/in"}]},
            "outputs": {
                "parameters": [{"name": "count", "valueFrom": {"path": "/n"}}, {"name": "fixed"}],
                "artifacts": [{"name": "report", "path": "/out"}],
            },
        });
        let environment = [
            variable("STEPSHELL_STEP", "load"),
            variable("ARGO_DEADLINE", "0001-01-01T00:00:00Z"),
        ];
        let banner = render(&state, &template, &environment, Timestamp::UNIX_EPOCH);
        let expected = [
            "stepshell: load is paused before its command",
            "  command    sh /argo/staging/script",
            "  script     /argo/staging/script (you can edit it)",
            "  directory  /work",
            "  input      rows at /in",
            "  output     count at /n",
            "  output     report at /out",
        ];
        assert_eq!(Vec::from_iter(banner.lines()), expected);
    }
}
