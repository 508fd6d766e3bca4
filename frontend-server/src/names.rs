//! Names from a request, checked before they become part of a call to the API server.

use std::ops::Deref;

use serde::Deserialize;

const MAX_LENGTH: usize = 253;

/// The name of a namespace, an object or a container.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct Name(String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let has_plain_ends = text.starts_with(is_plain) && text.ends_with(is_plain);
        if has_plain_ends
            && text.len() <= MAX_LENGTH
            && text.chars().all(|c| is_plain(c) || c == '-' || c == '.')
        {
            return Ok(Self(text));
        }
        let shown = &text[..text.floor_char_boundary(80)];
        Err(format!(
            "{shown:?} is not a Kubernetes name, which has up to {MAX_LENGTH} lower-case letters, digits, '-' and '.'"
        ))
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// For an optional field, where forms and links send an empty string to mean "not given".
pub(crate) fn optional<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<Option<Name>, D::Error> {
    let text = Option::<String>::deserialize(input)?.filter(|text| !text.is_empty());
    text.map(Name::try_from)
        .transpose()
        .map_err(serde::de::Error::custom)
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
