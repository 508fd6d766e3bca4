//! Showing other people's text in a terminal.

/// Writes out each character that could drive a terminal or disguise a line, line breaks included.
///
/// Names, parameters and messages come from other people, and must stay text.
pub fn escape_for_terminal(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || is_invisible_or_bidi(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Whether a character has no width, or changes the direction of the text around it.
fn is_invisible_or_bidi(character: char) -> bool {
    matches!(
        character,
        '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_what_could_drive_a_terminal_is_escaped() {
        let table = [
            ("größe = \"日本\" \\", "größe = \"日本\" \\"),
            ("\x1b[2J", r"\u{1b}[2J"),
            ("a\r\n\tb", r"a\r\n\tb"),
            ("\u{9b}31m", r"\u{9b}31m"),
            ("\u{202e}txt.exe", r"\u{202e}txt.exe"),
            ("a\u{200b}\u{2066}", r"a\u{200b}\u{2066}"),
        ];
        for (text, expected) in table {
            assert_eq!(escape_for_terminal(text), expected);
        }
    }

    proptest! {
        #[test]
        fn no_control_character_gets_through(characters: Vec<char>) {
            let escaped = escape_for_terminal(&String::from_iter(characters));
            prop_assert!(!escaped.contains(char::is_control));
        }
    }
}
