//! Whom a call is made as.

use http::header::{HeaderMap, HeaderName, HeaderValue};
use stepshell_crds::Requester;

const USER: HeaderName = HeaderName::from_static("impersonate-user");
const GROUP: HeaderName = HeaderName::from_static("impersonate-group");
const SERVICE_ACCOUNT_PREFIX: &str = "system:serviceaccount:";

/// A user and groups that survive a trip through HTTP headers unchanged.
///
/// The API server reads an empty user as "no impersonation", so that value cannot be constructed.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Identity {
    user: String,
    groups: Vec<String>,
    user_header: HeaderValue,
    group_headers: Vec<HeaderValue>,
}

#[derive(Debug, Eq, PartialEq, thiserror::Error)]
#[error(
    "{0:?} cannot be a user or group name: it must not be empty, hold control characters, or start or end with a space"
)]
pub struct IdentityError(String);

impl Identity {
    pub fn new(
        user: &str,
        groups: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self, IdentityError> {
        let mut groups: Vec<String> = groups.into_iter().map(Into::into).collect();
        // The API server adds this group itself, and any group sent for a ServiceAccount displaces its implicit ones.
        groups.retain(|group| {
            group != "system:authenticated" && !user.starts_with(SERVICE_ACCOUNT_PREFIX)
        });
        let group_headers = groups
            .iter()
            .map(|group| header_value(group))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            user: user.to_owned(),
            groups,
            user_header: header_value(user)?,
            group_headers,
        })
    }

    pub fn service_account(namespace: &str, name: &str) -> Result<Self, IdentityError> {
        Self::new(
            &format!("{SERVICE_ACCOUNT_PREFIX}{namespace}:{name}"),
            [""; 0],
        )
    }

    /// Keeps only the pinned groups, as one that we may not impersonate would fail every call. No pins keep all.
    pub fn within(&self, pinned: &[String]) -> Self {
        let pairs = self
            .groups
            .iter()
            .cloned()
            .zip(self.group_headers.iter().cloned());
        let (groups, group_headers) = pairs
            .filter(|(group, _)| pinned.is_empty() || pinned.contains(group))
            .unzip();
        Self {
            user: self.user.clone(),
            groups,
            user_header: self.user_header.clone(),
            group_headers,
        }
    }

    pub fn user(&self) -> &str {
        &self.user
    }

    pub fn groups(&self) -> &[String] {
        &self.groups
    }

    pub fn to_requester(&self) -> Requester {
        Requester {
            user: self.user.clone(),
            groups: self.groups.clone(),
        }
    }

    pub(crate) fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        headers.insert(USER, self.user_header.clone());
        for group in &self.group_headers {
            headers.append(GROUP, group.clone());
        }
        headers
    }
}

/// HTTP trims a header's edges, which would turn "admin " into "admin".
fn header_value(name: &str) -> Result<HeaderValue, IdentityError> {
    let survives = !name.is_empty() && name.trim() == name && !name.chars().any(char::is_control);
    HeaderValue::from_bytes(name.as_bytes())
        .ok()
        .filter(|_| survives)
        .ok_or_else(|| IdentityError(name.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent_groups(user: &str, groups: &[&str]) -> Vec<Vec<u8>> {
        let headers = Identity::new(user, groups.iter().copied())
            .unwrap()
            .headers();
        headers
            .get_all(GROUP)
            .iter()
            .map(|value| value.as_bytes().to_vec())
            .collect()
    }

    #[test]
    fn names_that_http_would_change_are_refused() {
        for name in [
            "",
            " ",
            "admin ",
            "\tadmin",
            "a\r\nImpersonate-Group: system:masters",
            "a\0",
            "a\tb",
        ] {
            assert!(Identity::new(name, ["dev"]).is_err(), "user {name:?}");
            assert!(Identity::new("alice", [name]).is_err(), "group {name:?}");
        }
    }

    #[test]
    fn groups_go_one_to_a_header_as_raw_utf8() {
        assert_eq!(
            sent_groups("zoë", &["a,b", "研究", "system:authenticated"]),
            ["a,b".as_bytes(), "研究".as_bytes()]
        );
    }

    #[test]
    fn pins_drop_other_groups_from_both_the_list_and_the_headers() {
        let identity = Identity::new("alice", ["dev", "hr"]).unwrap();
        assert_eq!(
            identity.within(&["ops".into(), "dev".into()]),
            Identity::new("alice", ["dev"]).unwrap()
        );
        assert_eq!(identity.within(&[]), identity);
    }

    #[test]
    fn a_service_account_is_sent_with_no_groups() {
        assert!(
            sent_groups("system:serviceaccount:demo:ci", &["system:serviceaccounts"]).is_empty()
        );
    }
}
