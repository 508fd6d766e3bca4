//! Telling the person things, safely.

use std::io::Write;

use stepshell_agent_protocol::escape_for_terminal;
use stepshell_crds::Warning;

/// Prints progress or an error. They go to stderr, so that stdout holds only results.
pub fn say(message: &str) {
    writeln!(std::io::stderr(), "{}", as_text(message)).ok();
}

pub fn say_warnings(warnings: &[Warning]) {
    for warning in warnings {
        say(&format!("warning: {}", warning.message));
    }
}

/// Escapes all that could drive a terminal, but for line breaks. Names and messages come from other people.
pub fn as_text(text: &str) -> String {
    let lines: Vec<String> = text.split('\n').map(escape_for_terminal).collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_text_keeps_a_control_character_but_the_line_break(text in r"[\x00-\x1f\x7f-\x9f\u{202e}a]{0,20}") {
            prop_assert!(as_text(&text).chars().all(|c| c == '\n' || c.is_ascii_graphic()));
        }
    }
}
