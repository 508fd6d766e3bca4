//! Reading the lines of Argo's executor, which logs either as `key=value` text or as JSON.
//!
//! The step's last words may come before such a line, if they had no line break.

use jiff::Timestamp;

use super::evidence::Evidence;
use crate::output::EXECUTOR_MARK;

/// One field of the executor's, as each of its two formats writes it.
struct Field {
    text: &'static str,
    json: &'static str,
}

const FROM_EXECUTOR: Field = Field {
    text: EXECUTOR_MARK,
    json: r#""argo":true"#,
};
const COMMAND_EXITED: Field = Field {
    text: r#"msg="sub-process exited""#,
    json: r#""msg":"sub-process exited""#,
};
const UPPER_CASE_LEVEL: Field = Field {
    text: "level=INFO",
    json: r#""level":"INFO""#,
};
const NO_ERROR: Field = Field {
    text: "error=<nil>",
    json: r#""error":null"#,
};
const TIME_KEY: Field = Field {
    text: "time=",
    json: r#""time":"#,
};

impl Field {
    fn is_in(&self, line: &str) -> bool {
        line.contains(self.text) || line.contains(self.json)
    }
}

/// The evidence once one more line has been read, in a container that has no agent.
pub(super) fn after_line(before: Evidence, line: &str) -> Evidence {
    if tells_of_exit(line) {
        return Evidence::Exited(exit_code(line));
    }
    if !matches!(before, Evidence::NotStarted | Evidence::LoadingInputs) {
        return before;
    }
    if shows_that_command_ran(line) {
        Evidence::Started
    } else if line.contains("waiting for supervisor") {
        Evidence::LoadingInputs
    } else if line.contains("supervisor is ready") {
        Evidence::NotStarted
    } else {
        before
    }
}

/// Whether the executor says in this line that its child has exited.
pub(super) fn tells_of_exit(line: &str) -> bool {
    FROM_EXECUTOR.is_in(line) && COMMAND_EXITED.is_in(line)
}

/// The exit code in a line that tells of an exit, if it has one that can be believed.
pub(super) fn exit_code(line: &str) -> Option<i32> {
    // Before 4.0 the executor wrote its level in lower case, and "no error" whatever had happened.
    if !UPPER_CASE_LEVEL.is_in(line) {
        return None;
    }
    // Only what follows the message is sure to be the executor's own.
    let (_, fields) = line.rsplit_once("sub-process exited")?;
    if NO_ERROR.is_in(fields) {
        return Some(0);
    }
    let (_, from_code) = fields.split_once("exit status ")?;
    from_code.split('"').next()?.parse().ok()
}

/// When the executor wrote a line.
pub(super) fn time(line: &str) -> Option<Timestamp> {
    let (_, from_value) = line
        .rsplit_once(TIME_KEY.text)
        .or_else(|| line.rsplit_once(TIME_KEY.json))?;
    let value = from_value
        .trim_start_matches('"')
        .split(['"', ' '])
        .next()?;
    value.parse().ok()
}

/// Whether a line is the command's own, or one that the executor writes as it starts the command.
fn shows_that_command_ran(line: &str) -> bool {
    !FROM_EXECUTOR.is_in(line)
        || line.contains("waiting for signals")
        || line.contains("capturing logs")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_init_less_step_is_not_at_its_start_until_its_supervisor_is_ready() {
        let mut evidence = Evidence::NotStarted;
        for (message, expected) in [
            (
                "waiting for supervisor status marker",
                Evidence::LoadingInputs,
            ),
            ("supervisor is ready", Evidence::NotStarted),
            ("waiting for signals", Evidence::Started),
            ("waiting for supervisor status marker", Evidence::Started),
        ] {
            evidence = after_line(evidence, &format!("level=INFO msg=\"{message}\" argo=true"));
            assert_eq!(evidence, expected, "{message}");
        }
    }
}
