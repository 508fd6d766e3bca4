//! The two modes of authentication, and finding out who sent a request.

use std::net::SocketAddr;

use actix_web::HttpRequest;
use jiff::{SignedDuration, Timestamp};
use stepshell_access::Identity;

use super::claims::ClaimMapping;
use super::cookies::{Cookies, Login, SealedKind};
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
            }))),
        }
    }

    /// Says who sent a request, or refuses it with 401.
    pub fn identify(&self, request: &HttpRequest) -> Result<Authenticated, HttpError> {
        let oidc = match self {
            Self::Oidc(oidc) => oidc,
            Self::None(identity) => {
                return Ok(Authenticated {
                    identity: identity.clone(),
                    login: None,
                });
            }
        };
        if let Some(login) = oidc.cookies.login(request.headers(), Timestamp::now())
            && let Ok(identity) = Identity::new(&login.user, &login.groups)
        {
            return Ok(Authenticated {
                identity,
                login: Some(login),
            });
        }
        let message = "you are not logged in, or your login has expired; log in again";
        Err(HttpError::new(401, message))
    }

    /// Seals a replica's address for a session's status.
    ///
    /// Other replicas send a user's cookie to that address, so only a replica may have written it.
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
