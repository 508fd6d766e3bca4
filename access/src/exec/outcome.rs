//! How an exec ended, read from its status channel.

use kube::core::Status;

/// How container runtimes say that the program does not exist, for a bare name and for a path.
const MISSING_PROGRAM: [&str; 2] = ["executable file", "no such file or directory"];

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Outcome {
    Exited(i32),
    /// The image does not hold the program, as the runtime's message says.
    NoSuchProgram(String),
    /// The command could not be run, for the reason in the message.
    Failed(String),
    /// The connection ended with no status.
    Lost,
}

impl Outcome {
    /// Reads the message on an exec's status channel.
    pub(super) fn from_status(frame: &[u8]) -> Self {
        let Ok(status) = serde_json::from_slice::<Status>(frame) else {
            return Self::Failed(String::from_utf8_lossy(frame).into_owned());
        };
        if let Some(code) = exit_code(&status) {
            Self::Exited(code)
        } else if status.is_success() {
            Self::Exited(0)
        } else {
            Self::from_message(status.message)
        }
    }

    /// Reads a runtime's words about a command that it could not run.
    pub(crate) fn from_message(message: String) -> Self {
        // Other things can be missing too, such as the working directory. Only the program's
        // error comes from `exec`.
        let is_missing =
            message.contains("exec") && MISSING_PROGRAM.iter().any(|words| message.contains(words));
        if is_missing {
            Self::NoSuchProgram(message)
        } else {
            Self::Failed(message)
        }
    }
}

fn exit_code(status: &Status) -> Option<i32> {
    let causes = &status.details.as_ref()?.causes;
    let cause = causes.iter().find(|cause| cause.reason == "ExitCode")?;
    cause.message.parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn failure(message: &str) -> Outcome {
        let frame = json!({"status": "Failure", "message": message}).to_string();
        Outcome::from_status(frame.as_bytes())
    }

    #[test]
    fn exit_codes_are_decoded() {
        assert_eq!(
            Outcome::from_status(br#"{"metadata":{},"status":"Success"}"#),
            Outcome::Exited(0)
        );
        let three = br#"{"status":"Failure","reason":"NonZeroExitCode","details":{"causes":[{"reason":"ExitCode","message":"3"}]}}"#;
        assert_eq!(Outcome::from_status(three), Outcome::Exited(3));
    }

    #[test]
    fn only_a_missing_program_counts_as_one() {
        assert!(matches!(
            failure(r#"exec: "sh": executable file not found in $PATH"#),
            Outcome::NoSuchProgram(_)
        ));
        assert!(matches!(
            failure(r#"exec: "/bin/sh": stat /bin/sh: no such file or directory"#),
            Outcome::NoSuchProgram(_)
        ));
        assert!(matches!(
            failure("cannot exec in a stopped container"),
            Outcome::Failed(_)
        ));
        assert_eq!(
            Outcome::from_status(b"not json"),
            Outcome::Failed("not json".into())
        );
    }

    proptest! {
        #[test]
        fn a_status_that_is_cut_short_is_never_an_exit(code: i32, length in 0usize..60) {
            let causes = json!([{"reason": "ExitCode", "message": code.to_string()}]);
            let frame = json!({"status": "Failure", "details": {"causes": causes}}).to_string();
            prop_assert_eq!(Outcome::from_status(frame.as_bytes()), Outcome::Exited(code));
            let cut_short = Outcome::from_status(&frame.as_bytes()[..length]);
            prop_assert!(matches!(cut_short, Outcome::Failed(_)));
        }
    }
}
