//! The command lines of one terminal's scripts, which share its mark.

use crate::marker::Marker;
use crate::random::random_token;
use crate::size::Size;

const MARK_LENGTH: usize = 20;
/// The wrapper's token is this character and the mark. So the mark alone, as `env` prints it, is no
/// token.
const RECORD_SEPARATOR: char = '\x1e';
/// Tells the wrapper to leave the size alone.
const UNKNOWN_SIZE: Size = Size { cols: 0, rows: 0 };
/// Takes the mark as `$0`, and becomes the command in its other arguments.
const MARK_ONLY: &str = r#"export STEPSHELL_SESSION="$0"; exec "$@""#;

pub(super) struct Scripts<'a> {
    sh: &'a str,
    mark: String,
}

impl<'a> Scripts<'a> {
    pub fn with_new_mark(sh: &'a str) -> Self {
        Self {
            sh,
            mark: random_token(MARK_LENGTH),
        }
    }

    /// The command line that runs `command` inside the wrapper.
    pub fn wrapped(&self, command: &[String], size: Option<Size>) -> Vec<String> {
        let size = size.unwrap_or(UNKNOWN_SIZE);
        let mut words = self.run(include_str!("wrapper.sh"));
        words.push(size.rows.to_string());
        words.push(size.cols.to_string());
        words.extend_from_slice(command);
        words
    }

    /// A marker for the token that the wrapper prints.
    pub fn token_marker(&self) -> Marker {
        Marker::new(format!("{RECORD_SEPARATOR}{}", self.mark))
    }

    /// The command line that runs `command` with the mark, and leaves its streams as they are.
    pub fn marked(&self, command: &[String]) -> Vec<String> {
        let mut words = self.run(MARK_ONLY);
        words.extend_from_slice(command);
        words
    }

    pub fn watchdog(&self) -> Vec<String> {
        self.run(include_str!("watchdog.sh"))
    }

    fn run(&self, script: &str) -> Vec<String> {
        vec![
            self.sh.to_owned(),
            "-c".to_owned(),
            script.to_owned(),
            self.mark.clone(),
        ]
    }
}
