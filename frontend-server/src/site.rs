//! The address at which users reach us.

use std::net::IpAddr;
use std::str::FromStr;

use url::Url;

/// An http or https URL with no credentials, query or fragment, and a path of plain characters.
#[derive(Clone, Debug)]
pub struct Site(Url);

impl FromStr for Site {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const EXAMPLE: &str = "give a URL such as https://stepshell.example.com";
        let url = Url::parse(text).map_err(|error| format!("{error}; {EXAMPLE}"))?;
        let is_bare =
            url.username().is_empty() && url.password().is_none() && url.query().is_none() && url.fragment().is_none();
        let has_plain_path =
            url.path().chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c)) && !url.path().contains("//");
        if matches!(url.scheme(), "http" | "https") && is_bare && has_plain_path {
            Ok(Self(url))
        } else {
            Err(format!("only a scheme, a host, a port and a plain path are allowed; {EXAMPLE}"))
        }
    }
}

impl Site {
    /// With no slash at the end.
    pub fn base_url(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    pub(crate) fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    /// Empty, or `/path` with no slash at the end.
    pub(crate) fn path_prefix(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }
}

/// Whether a host name, with no port, can only mean this machine.
pub fn is_local_host(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_splits_into_origin_and_prefix() {
        let site: Site = "https://Tools.example.com:443/stepshell/".parse().unwrap();
        assert_eq!((site.origin().as_str(), site.path_prefix()), ("https://tools.example.com", "/stepshell"));
        assert_eq!("http://localhost:8080".parse::<Site>().unwrap().path_prefix(), "");
    }

    #[test]
    fn odd_urls_are_refused() {
        for text in [
            "localhost:8080",
            "ftp://a",
            "https://u:p@a",
            "https://a/?q",
            "https://a/{x}",
            "https://a//b",
            "https://a/\"x",
            "",
        ] {
            assert!(text.parse::<Site>().is_err(), "{text}");
        }
    }

    #[test]
    fn lookalikes_are_not_local() {
        assert!(["localhost", "127.0.0.1", "[::1]"].into_iter().all(is_local_host));
        assert!(!["localhost.example.com", "127.0.0.1.example.com", "0.0.0.0", ""].into_iter().any(is_local_host));
    }
}
