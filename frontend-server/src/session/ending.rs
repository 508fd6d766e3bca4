//! How a session ended.

use stepshell_access::Outcome;

use crate::error::HttpError;

const NORMAL: u16 = 1000;
const EXEC_ERROR: u16 = 4500;

#[derive(Clone, Debug)]
pub(crate) struct Ending {
    pub exit_code: Option<i32>,
    pub error: String,
    /// One word that programs can match.
    pub reason: Option<&'static str>,
    pub close_code: u16,
}

impl Ending {
    pub fn left() -> Self {
        Self {
            close_code: NORMAL,
            ..Self::broken("the client disconnected")
        }
    }

    pub fn session_deleted() -> Self {
        HttpError::new(404, "the ShellSession was deleted").into()
    }

    pub fn broken(error: impl Into<String>) -> Self {
        Self {
            exit_code: None,
            error: error.into(),
            reason: None,
            close_code: EXEC_ERROR,
        }
    }

    pub fn add(&mut self, remark: &str) {
        self.error = if self.error.is_empty() {
            remark.to_owned()
        } else {
            format!("{}; {remark}", self.error)
        };
    }

    pub fn describe(&self) -> String {
        match self.exit_code {
            Some(code) if self.error.is_empty() => format!("the command exited with code {code}"),
            Some(code) => format!("the command exited with code {code}; {}", self.error),
            None => self.error.clone(),
        }
    }
}

impl From<HttpError> for Ending {
    fn from(refusal: HttpError) -> Self {
        let close_code = if matches!(refusal.code, 401 | 403 | 404 | 429) {
            4000 + refusal.code
        } else {
            EXEC_ERROR
        };
        Self {
            close_code,
            ..Self::broken(refusal.error)
        }
    }
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Exited(code) => Self {
                exit_code: Some(code),
                close_code: NORMAL,
                ..Self::broken("")
            },
            Outcome::NoSuchProgram(message) => Self {
                reason: Some("NoShell"),
                ..Self::broken(message)
            },
            Outcome::Failed(message) => Self::broken(message),
            Outcome::Lost => Self::broken("the connection to the pod broke"),
        }
    }
}
