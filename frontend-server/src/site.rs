//! The address at which users reach us.

use std::net::IpAddr;
use std::str::FromStr;

use url::Url;

/// It has to fit a cookie, with room to spare.
const MAX_RETURN_ADDRESS_BYTES: usize = 2048;

/// An http or https URL with no credentials, query or fragment, and a path of plain characters.
#[derive(Clone, Debug)]
pub struct Site(Url);

impl FromStr for Site {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const EXAMPLE: &str = "give a URL such as https://stepshell.example.com";
        let url = Url::parse(text).map_err(|error| format!("{error}; {EXAMPLE}"))?;
        let is_bare = url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none();
        let has_plain_path = url
            .path()
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c))
            && !url.path().contains("//");
        if matches!(url.scheme(), "http" | "https") && is_bare && has_plain_path {
            Ok(Self(url))
        } else {
            Err(format!(
                "only a scheme, a host, a port and a plain path are allowed; {EXAMPLE}"
            ))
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

    pub(crate) fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// Whether browsers keep a `Secure` cookie for it.
    pub fn is_secure_context(&self) -> bool {
        self.is_https() || is_local_host(self.host())
    }

    pub(crate) fn auth_url(&self, route: &str, return_to: &str) -> String {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("rd", return_to)
            .finish();
        format!("{}/auth/{route}?{query}", self.base_url())
    }

    /// `wanted` as a browser would read it, if that is a page of this site; otherwise the home page.
    pub(crate) fn return_address(&self, wanted: &str) -> String {
        let is_ours = |url: &Url| {
            let page = url
                .as_str()
                .strip_prefix(self.base_url())
                .filter(|rest| rest.starts_with(['/', '?']));
            page.is_some_and(|page| {
                !page.starts_with("/auth/") && page.len() <= MAX_RETURN_ADDRESS_BYTES
            })
        };
        self.0
            .join(wanted)
            .ok()
            .filter(is_ours)
            .map_or_else(|| format!("{}/", self.base_url()), String::from)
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
        || host
            .trim_matches(['[', ']'])
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_site_splits_into_origin_and_prefix() {
        let site: Site = "https://Tools.example.com:443/stepshell/".parse().unwrap();
        assert_eq!(
            (site.origin().as_str(), site.path_prefix()),
            ("https://tools.example.com", "/stepshell")
        );
        assert_eq!(
            "http://localhost:8080"
                .parse::<Site>()
                .unwrap()
                .path_prefix(),
            ""
        );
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
    fn a_return_address_keeps_its_query_and_cannot_leave_the_site() {
        let site: Site = "https://a.test/app".parse().unwrap();
        assert_eq!(
            site.return_address("/app/shell/n/p?cmd=a%20b"),
            "https://a.test/app/shell/n/p?cmd=a%20b"
        );
        assert_eq!(site.return_address("/app?ns=a"), "https://a.test/app?ns=a");
        let long = format!("/app/{}", "x".repeat(3000));
        let elsewhere = [
            "//b.test/app/x",
            "/\\b.test/app/x",
            "/\t/b.test/app/x",
            "https://a.test@b.test/app/x",
            "javascript:x",
            "blob:https://a.test/app/x",
        ];
        for wanted in elsewhere.into_iter().chain([
            "",
            "/apple",
            "/app/../x",
            "/app/%2e%2e/x",
            "/app/auth/login",
            &long,
        ]) {
            assert_eq!(
                site.return_address(wanted),
                "https://a.test/app/",
                "{wanted}"
            );
        }
    }

    #[test]
    fn lookalikes_are_not_local() {
        assert!(
            ["localhost", "127.0.0.1", "[::1]"]
                .into_iter()
                .all(is_local_host)
        );
        assert!(
            ![
                "localhost.example.com",
                "127.0.0.1.example.com",
                "0.0.0.0",
                ""
            ]
            .into_iter()
            .any(is_local_host)
        );
    }

    proptest! {
        #[test]
        fn no_text_leads_off_the_site(wanted in r"(/|\\|\t|app|\.\.|%2e|@|:|a\.test|b\.test|https:|\?|#|auth){0,9}") {
            let address = Url::parse(&"https://a.test/app".parse::<Site>().unwrap().return_address(&wanted)).unwrap();
            prop_assert_eq!(address.origin().ascii_serialization(), "https://a.test");
            prop_assert_eq!(address.path_segments().unwrap().next(), Some("app"));
        }
    }
}
