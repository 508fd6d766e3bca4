//! Argo's `{{variable}}` and `{{=expression}}` tags.

use serde_json::{Value, json};

use crate::json::Json;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    /// What is between the braces.
    Tag(&'a str),
}

pub(crate) fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, (tag, after))) = text
        .split_once("{{")
        .and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
    {
        pieces.extend([Piece::Text(before), Piece::Tag(tag)]);
        text = after;
    }
    pieces.push(Piece::Text(text));
    pieces
}

/// The trimmed content of every tag in a text.
pub(crate) fn tags(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).into_iter().filter_map(|piece| {
        if let Piece::Tag(tag) = piece {
            Some(tag.trim())
        } else {
            None
        }
    })
}

/// The trimmed content of every tag in a value, at any depth.
pub(crate) fn all_tags(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => tags(text).collect(),
        Value::Array(items) => items.iter().flat_map(all_tags).collect(),
        Value::Object(fields) => fields.values().flat_map(all_tags).collect(),
        _ => Vec::new(),
    }
}

/// Whether a value reads that variable, or one below it.
pub(crate) fn mentions(value: &Value, variable: &str) -> bool {
    all_tags(value)
        .into_iter()
        .any(|tag| match tag.strip_prefix('=') {
            Some(expression) => uses_in(expression, variable).next().is_some(),
            None => tag
                .strip_prefix(variable)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.')),
        })
}

/// Writes a variable's value in, for one that the copy would not have or would see differently.
pub(crate) fn pin(value: &mut Value, variable: &str, replacement: &str) {
    value.edit_strings(&mut |text| {
        if text.contains("{{") {
            *text = pinned(text, variable, replacement);
        }
    });
}

pub(crate) fn pinned(text: &str, variable: &str, replacement: &str) -> String {
    let rewrite = |piece| match piece {
        Piece::Text(text) => text.to_owned(),
        Piece::Tag(tag) if tag.trim() == variable => replacement.to_owned(),
        Piece::Tag(tag) if tag.trim_start().starts_with('=') => {
            format!(
                "{{{{{}}}}}",
                pinned_in_expression(tag, variable, replacement)
            )
        }
        Piece::Tag(tag) => format!("{{{{{tag}}}}}"),
    };
    pieces(text).into_iter().map(rewrite).collect()
}

fn pinned_in_expression(expression: &str, variable: &str, replacement: &str) -> String {
    // `a.b.c` can also be written `a.b['c']`, and must be where the last part is not a plain word.
    let indexed = variable.match_indices('.').flat_map(|(dot, _)| {
        ['\'', '"'].map(|quote| {
            format!(
                "{}[{quote}{}{quote}]",
                &variable[..dot],
                &variable[dot + 1..]
            )
        })
    });
    let mut expression = expression.to_owned();
    for spelling in indexed.chain([variable.to_owned()]) {
        for start in Vec::from_iter(uses_in(&expression, &spelling))
            .into_iter()
            .rev()
        {
            expression.replace_range(
                start..start + spelling.len(),
                &json!(replacement).to_string(),
            );
        }
    }
    expression
}

/// Where an expression names a variable, rather than a longer name, a field of that name or a quoted word.
fn uses_in<'a>(expression: &'a str, variable: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone = move |start: &usize| {
        !expression[..*start].ends_with(|c| is_word(c) || ".'\"".contains(c))
            && !expression[start + variable.len()..].starts_with(is_word)
    };
    expression
        .match_indices(variable)
        .map(|(start, _)| start)
        .filter(stands_alone)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_the_variable_itself_is_pinned() {
        let table = [
            (
                "retries {{retries}} {{ retries }} {{retries2}} {{",
                "retries",
                "retries 2 2 {{retries2}} {{",
            ),
            (
                "{{=asInt(retries) + a.retries + maxretries + m['retries']}}",
                "retries",
                r#"{{=asInt("2") + a.retries + maxretries + m['retries']}}"#,
            ),
            (
                "{{=workflow.labels['a.io/b']}}",
                "workflow.labels.a.io/b",
                r#"{{="2"}}"#,
            ),
        ];
        for (text, variable, expected) in table {
            assert_eq!(pinned(text, variable, "2"), expected);
        }
    }

    #[test]
    fn a_mention_is_of_the_variable_or_one_below_it() {
        let texts = [
            "{{item}}",
            "{{item.a}}",
            "{{=item['a']}}",
            "{{items}}",
            "item",
            "{{inputs.parameters.item}}",
        ];
        assert_eq!(
            texts.map(|text| mentions(&json!([text]), "item")),
            [true, true, true, false, false, false]
        );
    }

    proptest! {
        #[test]
        fn text_without_the_variable_is_unchanged(text in "[{}= .aé'\\[\\]]{0,24}") {
            prop_assert_eq!(pinned(&text, "x.y", "!"), text);
        }
    }
}
