//! The banner of a step's shell.

use std::io::Write;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::paths;
use crate::state::{Phase, State};

/// A banner should leave room for the prompt.
const MAX_LINE_CHARS: usize = 300;

pub fn print() -> anyhow::Result<()> {
    let template = std::fs::read(paths::TEMPLATE)
        .ok()
        .and_then(|json| serde_json::from_slice(&json).ok())
        .unwrap_or_default();
    let variables = Vec::from_iter(std::env::vars_os().map(|(name, value)| {
        (
            name.to_string_lossy().into_owned(),
            value.to_string_lossy().into_owned(),
        )
    }));
    Ok(std::io::stdout()
        .write_all(banner(&State::load()?, &template, &variables, Timestamp::now()).as_bytes())?)
}

fn banner(
    state: &State,
    template: &Value,
    variables: &[(String, String)],
    now: Timestamp,
) -> String {
    let variable = |wanted: &str| {
        variables
            .iter()
            .find(|(name, _)| name == wanted)
            .map(|(_, value)| value.as_str())
    };
    let step = variable("STEPSHELL_STEP").unwrap_or("this step");
    let mut lines = vec![match (state.phase, state.exit_code) {
        (Phase::Before, _) => format!("stepshell: {step} is paused before its command"),
        (Phase::After, Some(code)) if state.runs > 1 => {
            format!(
                "stepshell: {step} is paused, with exit code {code} from run {}",
                state.runs
            )
        }
        (Phase::After, Some(code)) => format!("stepshell: {step} is paused, with exit code {code}"),
        _ => format!("stepshell: {step} is running"),
    }];
    let mut add = |label: &str, text: &str| lines.push(format!("  {label:<10} {text}"));
    add(
        "command",
        &shlex::try_join(state.command.iter().map(String::as_str)).unwrap_or_default(),
    );
    if state
        .command
        .iter()
        .any(|word| word == paths::STAGED_SCRIPT)
    {
        add(
            "script",
            &format!("{} (you can edit it)", paths::STAGED_SCRIPT),
        );
    }
    add("directory", &state.directory);
    variables
        .iter()
        .filter(|(name, _)| name.starts_with("STEPSHELL_INPUT_"))
        .for_each(|(_, input)| add("input", input));
    for (label, list, path) in [
        ("input", "/inputs/artifacts", "/path"),
        ("output", "/outputs/parameters", "/valueFrom/path"),
        ("output", "/outputs/artifacts", "/path"),
    ] {
        for item in template
            .pointer(list)
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
        {
            if let (Some(name), Some(path)) = (
                item["name"].as_str(),
                item.pointer(path).and_then(Value::as_str),
            ) {
                add(label, &format!("{name} at {path}"));
            }
        }
    }
    let deadline = variable("ARGO_DEADLINE")
        .and_then(|text| text.parse::<Timestamp>().ok())
        .filter(|deadline| *deadline > now);
    if let Some(deadline) = deadline {
        add(
            "time left",
            &format!(
                "{:#}",
                SignedDuration::from_mins(deadline.duration_since(now).as_mins())
            ),
        );
    }
    if state.phase == Phase::After {
        let next = match state.exit_code {
            Some(0) => "Copy out what you need, then release the step from outside this shell.",
            _ => "Try a fix, then run 'stepshell again'.",
        };
        lines.push(format!(
            "{next} This is a copy: the original workflow stays as it was."
        ));
    }
    lines.iter().map(|line| as_text(line) + "\n").collect()
}

/// Parameters and commands come from other people, and must not drive the terminal.
fn as_text(line: &str) -> String {
    let shown = line.chars().take(MAX_LINE_CHARS).map(|c| {
        if c.is_control()
            || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    });
    shown
        .chain(line.chars().nth(MAX_LINE_CHARS).map(|_| "...".to_owned()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_banner_is_short_and_holds_no_escape_sequence() {
        let state = State {
            phase: Phase::After,
            runs: 2,
            exit_code: Some(3),
            command: vec!["echo".into(), "x".repeat(9000)],
            directory: "/".into(),
        };
        let variables = [
            ("STEPSHELL_INPUT_0", "a = \x1b[2J\n"),
            ("ARGO_DEADLINE", "1970-01-01T01:30:20Z"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        let banner = banner(&state, &Value::Null, &variables, Timestamp::UNIX_EPOCH);
        for words in [
            "exit code 3 from run 2",
            r"a = \u{1b}[2J\n",
            "time left  1h 30m\n",
        ] {
            assert!(banner.contains(words) && banner.len() < 700, "{banner}");
        }
    }
}
