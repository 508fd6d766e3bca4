//! Names from a request, checked before they become part of a call to the API server.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Deserializer};
use utoipa::ToSchema;

const MAX_LENGTH: usize = 253;
/// How much of a bad name its refusal repeats.
const MAX_QUOTED_BYTES: usize = 80;

/// The name of a namespace, an object or a container.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub(crate) struct Name(String);

impl Name {
    pub fn is_valid(text: &str) -> bool {
        let is_alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        text.len() <= MAX_LENGTH
            && text.starts_with(is_alphanumeric)
            && text.ends_with(is_alphanumeric)
            && text
                .chars()
                .all(|c| is_alphanumeric(c) || c == '-' || c == '.')
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if Self::is_valid(&text) {
            return Ok(Self(text));
        }
        let quoted = &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)];
        Err(format!(
            "{quoted:?} is not a Kubernetes name, which has up to {MAX_LENGTH} lower-case letters, digits, '-' and '.'"
        ))
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.0
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Deserializes an optional name, for which forms and links send an empty string to mean "not given".
pub(crate) fn optional<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Name>, D::Error> {
    let text = Option::<String>::deserialize(input)?.unwrap_or_default();
    if text.is_empty() {
        return Ok(None);
    }
    let name = Name::try_from(text).map_err(serde::de::Error::custom)?;
    Ok(Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn nothing_that_could_change_a_url_or_a_selector_is_a_name() {
        assert!(Name::try_from("etl-1.v2".to_owned()).is_ok());
        for text in [
            "",
            "..",
            "a/b",
            "a?b",
            "a%2f",
            "a,b=c",
            "A",
            "-a",
            "a\n",
            &"a".repeat(254),
        ] {
            assert!(Name::try_from(text.to_owned()).is_err(), "{text:?}");
        }
    }

    proptest! {
        #[test]
        fn a_name_is_always_one_segment_of_a_path(text in r"[a1./%?#\-é]{0,5}|\PC{0,300}") {
            if let Ok(name) = Name::try_from(text) {
                let url = url::Url::parse(&format!("https://a.test/pods/{}/log", &*name)).unwrap();
                prop_assert_eq!(Vec::from_iter(url.path_segments().unwrap()), ["pods", &name, "log"]);
            }
        }
    }
}
