//! Who a request is from: nobody in particular with `--auth.mode none`, else whoever its cookie says.

mod claims;
mod cookies;
mod provider;
mod routes;
mod seal;

use std::net::SocketAddr;

use actix_web::HttpRequest;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use stepshell_access::Identity;

pub use self::claims::ClaimMapping;
use self::cookies::Jar;
use self::provider::Provider;
pub use self::provider::ProviderSettings;
pub(crate) use self::routes::{redirect_to_login, routes};
pub use self::seal::SessionKey;
use crate::Site;
use crate::error::HttpError;

pub enum AuthSettings {
    /// Every visitor is this user.
    None(Identity),
    Oidc {
        provider: ProviderSettings,
        mapping: ClaimMapping,
        key: SessionKey,
        /// They open cookies, and seal none.
        old_keys: Vec<SessionKey>,
        ttl: SignedDuration,
    },
}

pub(crate) enum Auth {
    None(Identity),
    Oidc(Box<Oidc>),
}

pub(crate) struct Oidc {
    provider: Provider,
    mapping: ClaimMapping,
    jar: Jar,
    ttl: SignedDuration,
}

/// The session cookie's content. Cookies outlive upgrades, so a new field needs a default.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Login {
    /// Ties together audit lines and terminals. It is no secret, and grants nothing.
    pub id: String,
    pub user: String,
    pub groups: Vec<String>,
    pub email: Option<String>,
    pub iat: Timestamp,
    pub exp: Timestamp,
    /// The provider sent a pointer in place of the groups.
    #[serde(default)]
    pub groups_withheld: bool,
}

impl Auth {
    pub fn new(settings: AuthSettings, site: &Site) -> Result<Self, String> {
        Ok(match settings {
            AuthSettings::None(identity) => Self::None(identity),
            AuthSettings::Oidc {
                provider,
                mapping,
                key,
                old_keys,
                ttl,
            } => Self::Oidc(Box::new(Oidc {
                provider: Provider::new(provider, site)?,
                mapping,
                jar: Jar::new(site, key, old_keys),
                ttl,
            })),
        })
    }

    /// A replica sends a user's cookie to the address in a session's status, so only another replica may have written it.
    pub fn seal_address(&self, address: SocketAddr) -> Option<String> {
        match self {
            Self::None(_) => Some(address.to_string()),
            Self::Oidc(oidc) => oidc.jar.seal("replica", &address),
        }
    }

    pub fn open_address(&self, sealed: &str) -> Option<SocketAddr> {
        match self {
            Self::None(_) => sealed.parse().ok(),
            Self::Oidc(oidc) => oidc.jar.open("replica", sealed),
        }
    }

    pub fn identify(&self, request: &HttpRequest) -> Result<(Identity, Option<Login>), HttpError> {
        match self {
            Self::None(identity) => Ok((identity.clone(), None)),
            Self::Oidc(oidc) => {
                let login = oidc.jar.login(request.headers(), Timestamp::now());
                let known = login.and_then(|login| {
                    Some((Identity::new(&login.user, &login.groups).ok()?, Some(login)))
                });
                known.ok_or_else(|| {
                    HttpError::new(
                        401,
                        "you are not logged in, or your login has expired; log in again",
                    )
                })
            }
        }
    }
}
