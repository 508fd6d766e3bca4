//! The address at which users reach us.

use std::net::IpAddr;
use std::str::FromStr;

use url::Url;

/// A return address has to fit a cookie, with room to spare.
const MAX_RETURN_ADDRESS_BYTES: usize = 2048;

/// The site's base address: an http or https URL with no credentials, query or fragment, and a path of plain characters.
#[derive(Clone, Debug)]
pub struct Site(Url);

impl FromStr for Site {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const EXAMPLE: &str = "give a URL such as https://stepshell.example.com";
        let url = Url::parse(text).map_err(|error| format!("{error}; {EXAMPLE}"))?;
        let is_http = matches!(url.scheme(), "http" | "https");
        let has_credentials = !url.username().is_empty() || url.password().is_some();
        let goes_on_after_path = url.query().is_some() || url.fragment().is_some();
        if !is_http || has_credentials || goes_on_after_path || !is_plain_path(url.path()) {
            return Err(format!(
                "only a scheme, a host, a port and a plain path are allowed; {EXAMPLE}"
            ));
        }
        Ok(Self(url))
    }
}

fn is_plain_path(path: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-_.".contains(c);
    path.chars().all(is_plain) && !path.contains("//")
}

impl Site {
    /// Gives the whole address, with no slash at the end.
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

    /// Gives the address of a route under `/auth`, which later sends the browser on to `return_to`.
    pub(crate) fn auth_url(&self, route: &str, return_to: &str) -> String {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("rd", return_to)
            .finish();
        format!("{}/auth/{route}?{query}", self.base_url())
    }

    /// Resolves `wanted` as a browser would. Anything but a page of this site gives the home page.
    pub(crate) fn return_address(&self, wanted: &str) -> String {
        match self.0.join(wanted) {
            Ok(url) if self.may_return_to(&url) => url.into(),
            _ => format!("{}/", self.base_url()),
        }
    }

    fn may_return_to(&self, url: &Url) -> bool {
        let Some(rest) = url.as_str().strip_prefix(self.base_url()) else {
            return false;
        };
        // Otherwise the base is only the start of a longer host or folder name.
        let is_within_site = rest.starts_with(['/', '?']);
        is_within_site && !rest.starts_with("/auth/") && rest.len() <= MAX_RETURN_ADDRESS_BYTES
    }

    pub(crate) fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    /// Gives the path under which every route lies: empty, or `/path` with no slash at the end.
    pub(crate) fn path_prefix(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }
}

/// Whether a host name, with no port, can only mean this machine.
pub fn is_local_host(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback(),
        Err(_) => host.eq_ignore_ascii_case("localhost"),
    }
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
