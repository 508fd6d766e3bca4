//! The two modes of authentication, and finding out who sent a request.

use std::net::SocketAddr;

use actix_web::HttpRequest;
use jiff::{SignedDuration, Timestamp};
use stepshell_access::Identity;

use super::claims::ClaimMapping;
use super::cookies::{Cookies, Login, SealedKind};
use super::passes::{self, SpentPasses};
use super::provider::{Provider, ProviderSettings};
use super::seal::SessionKey;
use crate::error::HttpError;
use crate::site::Site;

pub enum AuthSettings {
    /// Every visitor is this user.
    None(Identity),
    Oidc {
        provider: ProviderSettings,
        mapping: ClaimMapping,
        key: SessionKey,
        /// Keys that still open cookies, and seal none.
        old_keys: Vec<SessionKey>,
        /// How long a login lasts.
        ttl: SignedDuration,
    },
}

pub(crate) enum Auth {
    None(Identity),
    Oidc(Box<Oidc>),
}

pub(crate) struct Oidc {
    pub provider: Provider,
    pub mapping: ClaimMapping,
    pub cookies: Cookies,
    pub login_lifetime: SignedDuration,
    spent_passes: SpentPasses,
}

/// Whom a request is from.
pub(crate) struct Authenticated {
    pub identity: Identity,
    /// None with `--auth.mode none`.
    pub login: Option<Login>,
}

impl Auth {
    pub fn new(settings: AuthSettings, site: &Site) -> Result<Self, String> {
        match settings {
            AuthSettings::None(identity) => Ok(Self::None(identity)),
            AuthSettings::Oidc {
                provider,
                mapping,
                key,
                old_keys,
                ttl,
            } => Ok(Self::Oidc(Box::new(Oidc {
                provider: Provider::new(provider, site)?,
                mapping,
                cookies: Cookies::new(site, key, old_keys),
                login_lifetime: ttl,
                spent_passes: SpentPasses::default(),
            }))),
        }
    }

    /// Says who sent a request, or refuses it with 401.
    pub fn identify(&self, request: &HttpRequest) -> Result<Authenticated, HttpError> {
        let found = self.by_login(|oidc| oidc.cookies.login(request.headers(), Timestamp::now()));
        let message = "you are not logged in, or your login has expired; log in again";
        found.ok_or_else(|| HttpError::new(401, message))
    }

    /// Makes the pass with which another replica lets `login` return to `session`.
    pub fn issue_pass(&self, login: Option<&Login>, session: &str) -> Option<String> {
        match self {
            Self::None(_) => Some("anyone".to_owned()),
            Self::Oidc(oidc) => passes::issue(&oidc.cookies, login?, session, Timestamp::now()),
        }
    }

    /// Says whom a pass for `session` was made for, and spends it.
    pub fn redeem_pass(&self, pass: &str, session: &str) -> Result<Authenticated, HttpError> {
        let now = Timestamp::now();
        let found =
            self.by_login(|oidc| oidc.spent_passes.redeem(&oidc.cookies, pass, session, now));
        let message = "the server that holds this terminal refused another's pass; ask an \
                       administrator to compare their clocks and session keys";
        found.ok_or_else(|| HttpError::new(403, message))
    }

    /// Gives the user of the login that `read_login` finds or, where there are no logins, the fixed user.
    fn by_login(&self, read_login: impl FnOnce(&Oidc) -> Option<Login>) -> Option<Authenticated> {
        match self {
            Self::None(identity) => Some(Authenticated {
                identity: identity.clone(),
                login: None,
            }),
            Self::Oidc(oidc) => {
                let login = read_login(oidc)?;
                Some(Authenticated {
                    identity: Identity::new(&login.user, &login.groups).ok()?,
                    login: Some(login),
                })
            }
        }
    }

    /// Seals a replica's address for a session's status.
    ///
    /// Other replicas send a user's pass and keystrokes to that address, so only a replica may have written it.
    pub fn seal_address(&self, address: SocketAddr) -> Option<String> {
        match self {
            Self::None(_) => Some(address.to_string()),
            Self::Oidc(oidc) => oidc.cookies.seal(SealedKind::ReplicaAddress, &address),
        }
    }

    /// Reads an address that [`Self::seal_address`] made.
    pub fn open_address(&self, sealed: &str) -> Option<SocketAddr> {
        match self {
            Self::None(_) => sealed.parse().ok(),
            Self::Oidc(oidc) => oidc.cookies.open(SealedKind::ReplicaAddress, sealed),
        }
    }
}
