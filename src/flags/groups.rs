//! The value of a flag that lists groups.

use std::str::FromStr;

/// Names with commas between them, or a JSON list, since groups from LDAP have commas in their names.
#[derive(Clone)]
pub struct Groups(pub Vec<String>);

impl FromStr for Groups {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let names = if text.starts_with('[') {
            serde_json::from_str(text)?
        } else {
            text.split(',').map(str::to_owned).collect()
        };
        Ok(Self(names))
    }
}
