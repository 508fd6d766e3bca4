//! Talking to the identity provider. It is first asked at the first login, so one that is down stops nothing else.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim, CoreIdToken,
    CoreIdTokenVerifier, CoreJwsSigningAlgorithm as Algorithm, CoreProviderMetadata,
};
use openidconnect::{
    AccessToken, AdditionalClaims, AuthType, AuthorizationCode, ClaimsVerificationError, ClientId,
    ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, Scope, SubjectIdentifier, UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use super::claims::ClaimMapping;
use super::cookies::Attempt;
use crate::error::HttpError;
use crate::site::Site;

const CALL_DEADLINE: Duration = Duration::from_secs(10);
const MAX_RESPONSE_BYTES: usize = 1 << 20;
/// How long a key that the provider has withdrawn may still be trusted.
const METADATA_LIFETIME: Duration = Duration::from_secs(600);
/// Anyone can start a login, and must not be able to flood a failing provider through us.
const FAILURE_LIFETIME: Duration = Duration::from_secs(1);
const CLOCK_LEEWAY: Duration = Duration::from_secs(60);
/// None with a shared secret, whatever the provider offers.
const ALGORITHMS: [Algorithm; 9] = [
    Algorithm::RsaSsaPkcs1V15Sha256,
    Algorithm::RsaSsaPkcs1V15Sha384,
    Algorithm::RsaSsaPkcs1V15Sha512,
    Algorithm::RsaSsaPssSha256,
    Algorithm::RsaSsaPssSha384,
    Algorithm::RsaSsaPssSha512,
    Algorithm::EcdsaP256Sha256,
    Algorithm::EcdsaP384Sha384,
    Algorithm::EdDsa,
];

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
type Discovery = Result<Arc<CoreProviderMetadata>, HttpError>;

pub struct ProviderSettings {
    pub issuer: String,
    pub client_id: String,
    /// None for a public client.
    pub client_secret: Option<String>,
    pub scopes: Vec<String>,
    /// PEM. It replaces the system's authorities.
    pub authorities: Option<Vec<u8>>,
}

pub(crate) struct Provider {
    settings: ProviderSettings,
    issuer: IssuerUrl,
    callback: RedirectUrl,
    http: reqwest::Client,
    discovered: Mutex<Option<(Instant, Discovery)>>,
}

#[derive(Debug, Deserialize, Serialize)]
struct OtherClaims(Map<String, Value>);

impl AdditionalClaims for OtherClaims {}

impl Provider {
    pub fn new(settings: ProviderSettings, site: &Site) -> Result<Self, String> {
        let mut http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(CALL_DEADLINE);
        if let Some(pem) = &settings.authorities {
            let authorities = reqwest::Certificate::from_pem_bundle(pem)
                .ok()
                .filter(|found| !found.is_empty());
            http =
                http.tls_certs_only(authorities.ok_or("--oidc.ca-file holds no PEM certificate")?);
        }
        Ok(Self {
            issuer: IssuerUrl::new(settings.issuer.clone())
                .map_err(|error| format!("--oidc.issuer is not a URL: {error}"))?,
            callback: RedirectUrl::new(format!("{}/auth/callback", site.base_url()))
                .map_err(|error| error.to_string())?,
            http: http.build().map_err(|error| {
                format!("cannot set up TLS; try --oidc.ca-file: {}", causes(&error))
            })?,
            discovered: Mutex::default(),
            settings,
        })
    }

    /// Where to send the browser, and what to keep until it is back.
    pub async fn begin(
        &self,
        return_to: String,
        exp: jiff::Timestamp,
    ) -> Result<(String, Attempt), HttpError> {
        let client = self.client(&*self.metadata(None).await?);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let scopes = self
            .settings
            .scopes
            .iter()
            .filter(|scope| *scope != "openid")
            .cloned()
            .map(Scope::new);
        let request = client.authorize_url(
            CoreAuthenticationFlow::AuthorizationCode,
            CsrfToken::new_random,
            Nonce::new_random,
        );
        let (address, state, nonce) = request
            .add_scopes(scopes)
            .set_pkce_challenge(challenge)
            .url();
        let attempt = Attempt {
            state: state.into_secret(),
            nonce: nonce.secret().clone(),
            pkce_verifier: verifier.into_secret(),
            return_to,
            exp,
        };
        Ok((address.into(), attempt))
    }

    /// The verified claims of the ID token and then, where `mapping` needs them, of userinfo.
    pub async fn finish(
        &self,
        code: String,
        attempt: &Attempt,
        mapping: &ClaimMapping,
    ) -> Result<Vec<Value>, HttpError> {
        let metadata = self.metadata(None).await?;
        let client = self.client(&metadata);
        let failed = |error: &dyn Error| {
            HttpError::new(
                502,
                format!(
                    "the identity provider gave no token for this login: {}",
                    causes(error)
                ),
            )
        };
        let exchange = client
            .exchange_code(AuthorizationCode::new(code))
            .map_err(|error| failed(&error))?;
        let exchange =
            exchange.set_pkce_verifier(PkceCodeVerifier::new(attempt.pkce_verifier.clone()));
        let tokens = exchange
            .request_async(&|request| self.send(request))
            .await
            .map_err(|error| failed(&error))?;
        let token = tokens.extra_fields().id_token().ok_or_else(|| {
            HttpError::new(
                502,
                "the provider sent no ID token; it must speak OpenID Connect",
            )
        })?;

        let mut verdict = self.verify(&metadata, token, attempt);
        if matches!(
            verdict,
            Err(ClaimsVerificationError::SignatureVerification(_))
        ) {
            // The provider may have new keys. The code is spent, so the same token is checked again.
            verdict = self.verify(&*self.metadata(Some(Instant::now())).await?, token, attempt);
        }
        let subject = verdict.map_err(|error| {
            HttpError::new(
                403,
                format!("the provider's ID token is not valid: {}", causes(&error)),
            )
        })?;
        let mut sources = vec![payload(token).unwrap_or_default()];
        if mapping.wants_more_than(&sources[0]) {
            sources.extend(
                self.user_info(&client, tokens.access_token(), subject)
                    .await?,
            );
        }
        Ok(sources)
    }

    fn verify(
        &self,
        metadata: &CoreProviderMetadata,
        token: &CoreIdToken,
        attempt: &Attempt,
    ) -> Result<SubjectIdentifier, ClaimsVerificationError> {
        let verifier = CoreIdTokenVerifier::new_public_client(
            ClientId::new(self.settings.client_id.clone()),
            self.issuer.clone(),
            metadata.jwks().clone(),
        )
        .set_allowed_algs(ALGORITHMS)
        .set_other_audience_verifier_fn(|_| true)
        .set_time_fn(|| (SystemTime::now() - CLOCK_LEEWAY).into());
        let claims = token.claims(&verifier, &Nonce::new(attempt.nonce.clone()))?;
        match claims.authorized_party() {
            Some(party) if **party != self.settings.client_id => Err(
                ClaimsVerificationError::InvalidAudience(format!("it was issued to {}", **party)),
            ),
            _ => Ok(claims.subject().clone()),
        }
    }

    /// A failure fails the login: going on would leave the user without their groups, and without a word on why.
    async fn user_info(
        &self,
        client: &Client,
        token: &AccessToken,
        subject: SubjectIdentifier,
    ) -> Result<Option<Value>, HttpError> {
        let Ok(request) = client.user_info(token.clone(), Some(subject)) else {
            return Ok(None);
        };
        let answer: Result<UserInfoClaims<OtherClaims, CoreGenderClaim>, _> =
            request.request_async(&|request| self.send(request)).await;
        answer.map(|claims| serde_json::to_value(claims).ok()).map_err(|error| {
            let advice =
                "if the provider has no groups, an administrator can set --oidc.groups-claim to an empty value";
            HttpError::new(
                502,
                format!("the ID token lacks your name or groups, and userinfo failed: {}; {advice}", causes(&error)),
            )
        })
    }

    fn client(&self, metadata: &CoreProviderMetadata) -> Client {
        let ProviderSettings {
            client_id,
            client_secret,
            ..
        } = &self.settings;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods
            .is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        CoreClient::from_provider_metadata(
            metadata.clone(),
            ClientId::new(client_id.clone()),
            client_secret.clone().map(ClientSecret::new),
        )
        .set_redirect_uri(self.callback.clone())
        .set_auth_type(if takes_basic {
            AuthType::BasicAuth
        } else {
            AuthType::RequestBody
        })
    }

    /// One request asks the provider while the others wait for its answer.
    async fn metadata(&self, newer_than: Option<Instant>) -> Discovery {
        let mut discovered = self.discovered.lock().await;
        if let Some((at, known)) = &*discovered
            && at.elapsed()
                < if known.is_ok() {
                    METADATA_LIFETIME
                } else {
                    FAILURE_LIFETIME
                }
            && newer_than.is_none_or(|moment| *at > moment)
        {
            return known.clone();
        }
        let answer = CoreProviderMetadata::discover_async(self.issuer.clone(), &|request| {
            self.send(request)
        })
        .await;
        let answer = answer.map(Arc::new).map_err(|error| {
            HttpError::new(
                502,
                format!(
                    "the identity provider at {} cannot be used just now: {}",
                    *self.issuer,
                    causes(&error)
                ),
            )
        });
        *discovered = Some((Instant::now(), answer.clone()));
        answer
    }

    fn send(&self, request: HttpRequest) -> impl Future<Output = io::Result<HttpResponse>> + use<> {
        let http = self.http.clone();
        async move {
            let failed = |error: reqwest::Error| io::Error::other(causes(&error));
            let mut incoming = http
                .execute(request.try_into().map_err(failed)?)
                .await
                .map_err(failed)?;
            let mut response = HttpResponse::new(Vec::new());
            (*response.status_mut(), *response.headers_mut()) =
                (incoming.status(), incoming.headers().clone());
            while let Some(chunk) = incoming.chunk().await.map_err(failed)? {
                response.body_mut().extend(chunk);
                if response.body().len() > MAX_RESPONSE_BYTES {
                    return Err(io::Error::other(format!(
                        "its answer is longer than {MAX_RESPONSE_BYTES} bytes"
                    )));
                }
            }
            Ok(response)
        }
    }
}

/// The claims as the provider wrote them; the library's own type keeps only the standard ones.
fn payload(token: &CoreIdToken) -> Option<Value> {
    serde_json::from_slice(
        &URL_SAFE_NO_PAD
            .decode(token.to_string().split('.').nth(1)?)
            .ok()?,
    )
    .ok()
}

fn causes(error: &dyn Error) -> String {
    let deeper = std::iter::successors(error.source(), |cause| (*cause).source());
    deeper.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}
