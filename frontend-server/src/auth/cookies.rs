//! Our cookies: the login, in as many parts as it needs, and one for each login that is under way.

use actix_web::cookie_0_18::time::Duration;
use actix_web::cookie_0_18::{Cookie, SameSite};
use actix_web::http::header::{self, HeaderMap};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::seal::SessionKey;
use crate::site::Site;

/// Browsers keep 4,096 bytes of name and value.
const PART_BYTES: usize = 3800;
/// Room for some 400 groups with GUID names, and under the 16 KiB that common load balancers allow a header.
const MAX_PARTS: usize = 3;
/// A restored browser window starts a login in each tab. Beyond this many, the oldest have to start again.
const MAX_ATTEMPTS: usize = 10;
/// Of the addresses that they return to. With the rest, that keeps the header under the 8 KiB of a default nginx.
const MAX_ATTEMPT_ADDRESS_BYTES: usize = 2560;

/// The login cookie's content. Cookies outlive upgrades, so a new field needs a default.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Login {
    /// Ties together audit lines and terminals. It is no secret, and grants nothing.
    pub id: String,
    pub user: String,
    pub groups: Vec<String>,
    pub email: Option<String>,
    /// When it was issued.
    pub iat: Timestamp,
    /// When it expires.
    pub exp: Timestamp,
    /// The provider sent a pointer in place of the groups.
    #[serde(default)]
    pub groups_withheld: bool,
}

/// A login that is under way.
#[derive(Deserialize, Serialize)]
pub(crate) struct Attempt {
    pub state: String,
    pub nonce: String,
    pub pkce_verifier: String,
    pub return_to: String,
    pub exp: Timestamp,
}

pub(crate) struct Cookies {
    site: Site,
    key: SessionKey,
    old_keys: Vec<SessionKey>,
}

impl Cookies {
    pub fn new(site: &Site, key: SessionKey, old_keys: Vec<SessionKey>) -> Self {
        Self {
            site: site.clone(),
            key,
            old_keys,
        }
    }

    pub fn login(&self, headers: &HeaderMap, now: Timestamp) -> Option<Login> {
        let part = |index| {
            received(headers)
                .find(|(name, _)| *name == self.part_name(index))
                .map(|(_, value)| value)
        };
        let sealed: String = (0..MAX_PARTS).map_while(part).collect();
        self.open("login", &sealed)
            .filter(|login: &Login| now < login.exp)
    }

    /// None if it does not fit. Parts that an earlier, longer login left are removed.
    pub fn storing_login(
        &self,
        headers: &HeaderMap,
        login: &Login,
    ) -> Option<Vec<Cookie<'static>>> {
        let sealed = self
            .seal("login", login)
            .filter(|sealed| sealed.len() <= PART_BYTES * MAX_PARTS)?;
        let seconds = login.exp.duration_since(login.iat).as_secs();
        let parts = sealed.as_bytes().chunks(PART_BYTES).enumerate();
        let mut cookies: Vec<_> = parts
            .map(|(index, part)| {
                self.cookie(
                    self.part_name(index),
                    &String::from_utf8_lossy(part),
                    seconds,
                )
            })
            .collect();
        let stale = (cookies.len()..MAX_PARTS).map(|index| self.part_name(index));
        cookies.extend(
            stale
                .filter(|part| received(headers).any(|(name, _)| name == part))
                .map(|part| self.cookie(part, "", 0)),
        );
        Some(cookies)
    }

    pub fn removing_login(&self) -> Vec<Cookie<'static>> {
        (0..MAX_PARTS)
            .map(|index| self.cookie(self.part_name(index), "", 0))
            .collect()
    }

    /// Those that have not expired, newest first.
    pub fn attempts(&self, headers: &HeaderMap, now: Timestamp) -> Vec<Attempt> {
        let ours = received(headers).filter(|(name, _)| name.starts_with(&self.attempt_name("")));
        let mut attempts: Vec<Attempt> = ours
            .filter_map(|(_, value)| self.open("attempt", value))
            .collect();
        attempts.retain(|attempt| now < attempt.exp);
        attempts.sort_by_key(|attempt| std::cmp::Reverse(attempt.exp));
        attempts
    }

    pub fn storing_attempt(
        &self,
        headers: &HeaderMap,
        attempt: &Attempt,
        now: Timestamp,
    ) -> Vec<Cookie<'static>> {
        let mut bytes = attempt.return_to.len();
        let is_surplus = |(index, old): &(usize, Attempt)| {
            bytes += old.return_to.len();
            index + 1 >= MAX_ATTEMPTS || bytes > MAX_ATTEMPT_ADDRESS_BYTES
        };
        let surplus = self
            .attempts(headers, now)
            .into_iter()
            .enumerate()
            .filter(is_surplus)
            .map(|(_, old)| self.removing_attempt(&old));
        let sealed = self.seal("attempt", attempt).unwrap_or_default();
        surplus
            .chain([self.cookie(
                self.attempt_name(&attempt.state),
                &sealed,
                attempt.exp.duration_since(now).as_secs(),
            )])
            .collect()
    }

    pub fn removing_attempt(&self, attempt: &Attempt) -> Cookie<'static> {
        self.cookie(self.attempt_name(&attempt.state), "", 0)
    }

    pub fn seal(&self, kind: &str, value: &impl Serialize) -> Option<String> {
        self.key.seal(&self.purpose(kind), value)
    }

    pub fn open<T: DeserializeOwned>(&self, kind: &str, sealed: &str) -> Option<T> {
        let purpose = self.purpose(kind);
        [&self.key]
            .into_iter()
            .chain(&self.old_keys)
            .find_map(|key| key.open(&purpose, sealed))
    }

    /// With the address in it, two installations that share a key do not share their logins.
    fn purpose(&self, kind: &str) -> String {
        format!("{kind} {}", self.site.base_url())
    }

    fn part_name(&self, index: usize) -> String {
        format!("{}-{index}", self.stem())
    }

    fn attempt_name(&self, state: &str) -> String {
        format!("{}-attempt-{state}", self.stem())
    }

    /// A browser lets no sibling domain set a `__Host-` cookie, but such a cookie must cover the whole host.
    fn stem(&self) -> &'static str {
        match (self.site.is_https(), self.site.path_prefix()) {
            (true, "") => "__Host-stepshell",
            (true, _) => "__Secure-stepshell",
            (false, _) => "stepshell",
        }
    }

    /// Lax lets a link from Argo's UI carry the login, and keeps it from other sites' POSTs.
    fn cookie(&self, name: String, value: &str, seconds: i64) -> Cookie<'static> {
        Cookie::build((name, value.to_owned()))
            .path(
                Some(self.site.path_prefix())
                    .filter(|prefix| !prefix.is_empty())
                    .unwrap_or("/")
                    .to_owned(),
            )
            .http_only(true)
            .secure(self.site.is_secure_context())
            .same_site(SameSite::Lax)
            .max_age(Duration::seconds(seconds))
            .build()
    }
}

/// Another application's malformed cookie on the same host must not hide ours.
fn received(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    let pairs = headers
        .get_all(header::COOKIE)
        .flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='))
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;
    use proptest::prelude::*;

    use super::*;

    const START: Timestamp = Timestamp::UNIX_EPOCH;

    fn jar(site: &str) -> Cookies {
        Cookies::new(
            &site.parse().unwrap(),
            SessionKey::from_base64(&"A".repeat(43)).unwrap(),
            Vec::new(),
        )
    }

    fn login(groups: usize) -> Login {
        let groups = (0..groups)
            .map(|index| stepshell_crds::short_hash(&index.to_le_bytes(), 30))
            .collect();
        Login {
            id: "id".into(),
            user: "zoë".into(),
            groups,
            email: None,
            iat: START,
            exp: START + SignedDuration::from_hours(8),
            groups_withheld: false,
        }
    }

    fn sent_back(cookies: &[Cookie]) -> HeaderMap {
        let mut line = b"odd; latin=\xe9".to_vec();
        line.extend(
            cookies
                .iter()
                .flat_map(|cookie| format!("; {}", cookie.stripped()).into_bytes()),
        );
        HeaderMap::from_iter([(header::COOKIE, line.try_into().unwrap())])
    }

    #[test]
    fn a_login_comes_back_from_its_parts_until_it_expires_and_only_at_its_own_site() {
        let (jar, other, login) = (jar("https://a.test"), jar("https://b.test"), login(300));
        let cookies = jar.storing_login(&HeaderMap::new(), &login).unwrap();
        assert!(cookies.len() > 1 && cookies.iter().all(|cookie| cookie.to_string().len() < 4096));
        assert_eq!(jar.login(&sent_back(&cookies), START), Some(login.clone()));
        assert_eq!(jar.login(&sent_back(&cookies), login.exp), None);
        assert_eq!(jar.login(&sent_back(&cookies[..1]), START), None);
        assert_eq!(other.login(&sent_back(&cookies), START), None);
    }

    #[test]
    fn a_short_login_removes_a_long_ones_parts_and_a_huge_one_does_not_fit() {
        let jar = jar("https://a.test");
        let long = jar.storing_login(&HeaderMap::new(), &login(300)).unwrap();
        let short = jar.storing_login(&sent_back(&long), &login(1)).unwrap();
        assert!(
            short.len() == long.len()
                && short[1..]
                    .iter()
                    .all(|cookie| cookie.max_age() == Some(Duration::ZERO))
        );
        assert!(jar.storing_login(&HeaderMap::new(), &login(1000)).is_none());
    }

    #[test]
    fn the_oldest_attempt_makes_room() {
        let jar = jar("https://a.test");
        let mut kept = Vec::new();
        for index in 0..=MAX_ATTEMPTS {
            let exp = START + SignedDuration::from_secs(60 + index as i64);
            let attempt = Attempt {
                state: index.to_string(),
                nonce: "".into(),
                pkce_verifier: "".into(),
                return_to: "".into(),
                exp,
            };
            kept.extend(jar.storing_attempt(&sent_back(&kept), &attempt, START));
        }
        let removed: Vec<_> = kept
            .iter()
            .filter(|cookie| cookie.value().is_empty())
            .map(Cookie::name)
            .collect();
        assert_eq!(removed, ["__Host-stepshell-attempt-0"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(24))]

        #[test]
        fn a_login_of_any_size_is_found_among_any_other_cookies(groups in 0usize..300, others in "[ -~]{0,60}") {
            let (jar, login) = (jar("https://a.test"), login(groups));
            let ours = sent_back(&jar.storing_login(&HeaderMap::new(), &login).unwrap());
            let line = [others.as_bytes(), b";", ours.get(header::COOKIE).unwrap().as_bytes()].concat();
            prop_assert_eq!(jar.login(&HeaderMap::from_iter([(header::COOKIE, line.try_into().unwrap())]), START), Some(login));
        }
    }
}
