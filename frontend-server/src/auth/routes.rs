//! The routes under `/auth`. A login that fails ends on a page that says why, and never starts another by itself.

use actix_web::cookie_0_18::Cookie;
use actix_web::http::header;
use actix_web::{HttpRequest, HttpResponse, ResponseError, web};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use stepshell_access::{Action, AuditEntry, random_token};
use stepshell_ui::Message;

use super::cookies::Attempt;
use super::{Auth, Login, Oidc};
use crate::app::App;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::peer;

/// Time to find a password and a second factor.
const TIME_TO_LOG_IN: SignedDuration = SignedDuration::from_mins(15);

pub(crate) fn routes(config: &mut web::ServiceConfig) {
    config
        .route("/auth/login", web::get().to(login))
        .route("/auth/callback", web::get().to(callback))
        .route("/auth/check", web::get().to(check))
        .route("/auth/logout", web::post().to(logout))
        .route("/auth/logged-out", web::get().to(logged_out));
}

/// Providers add fields of their own, so unknown ones are allowed.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    rd: String,
    state: String,
    code: String,
    error: String,
    error_description: String,
}

impl Query {
    fn of(request: &HttpRequest) -> Self {
        web::Query::from_query(request.query_string())
            .map(web::Query::into_inner)
            .unwrap_or_default()
    }
}

pub(crate) fn redirect_to_login(app: &App, request: &HttpRequest) -> HttpResponse {
    let here = request
        .uri()
        .path_and_query()
        .map_or("/", |here| here.as_str());
    redirect(&app.settings.site.auth_url("login", here), Vec::new())
}

async fn login(app: web::Data<App>, request: HttpRequest) -> HttpResponse {
    let return_to = app.settings.site.return_address(&Query::of(&request).rd);
    let Auth::Oidc(oidc) = &app.auth else {
        return redirect(&return_to, Vec::new());
    };
    let now = Timestamp::now();
    match oidc
        .provider
        .begin(return_to.clone(), now + TIME_TO_LOG_IN)
        .await
    {
        Ok((provider, attempt)) => redirect(
            &provider,
            oidc.jar.storing_attempt(request.headers(), &attempt, now),
        ),
        Err(error) => refuse(&app, &request, &error, &return_to),
    }
}

async fn callback(app: web::Data<App>, request: HttpRequest) -> HttpResponse {
    let (site, query) = (&app.settings.site, Query::of(&request));
    let Auth::Oidc(oidc) = &app.auth else {
        return redirect(&site.return_address(""), Vec::new());
    };
    let mut attempts = oidc
        .jar
        .attempts(request.headers(), Timestamp::now())
        .into_iter();
    let Some(attempt) = attempts.find(|attempt| attempt.state == query.state) else {
        let why = format!(
            "this login was not started in this browser, is older than {TIME_TO_LOG_IN:#}, or has been used. Cookies must be allowed for {}",
            site.host()
        );
        return refuse(&app, &request, &HttpError::new(400, why), "");
    };
    let mut response = match complete(&app, oidc, &request, query, &attempt).await {
        Ok(cookies) => redirect(&site.auth_url("check", &attempt.return_to), cookies),
        Err(error) => refuse(&app, &request, &error, &attempt.return_to),
    };
    response
        .add_cookie_0_18(&oidc.jar.removing_attempt(&attempt))
        .ok();
    response
}

async fn complete(
    app: &App,
    oidc: &Oidc,
    request: &HttpRequest,
    query: Query,
    attempt: &Attempt,
) -> Result<Vec<Cookie<'static>>, HttpError> {
    if !query.error.is_empty() {
        return Err(HttpError::new(
            403,
            format!(
                "the identity provider answered {}: {}",
                query.error, query.error_description
            ),
        ));
    }
    let claims = oidc
        .provider
        .finish(query.code, attempt, &oidc.mapping)
        .await?;
    let person = oidc
        .mapping
        .person(&claims)
        .map_err(|why| HttpError::new(403, why))?;
    let (identity, now) = (app.impersonator.narrow(&person.identity), Timestamp::now());
    // A browser keeps its id from one login to the next, so that one logout ends the terminals of all its tabs.
    let earlier = oidc.jar.login(request.headers(), now);
    if let Some(other_user) = earlier
        .as_ref()
        .filter(|earlier| earlier.user != identity.user())
    {
        app.claims.log_out(other_user).await?;
    }
    let login = Login {
        id: earlier
            .filter(|earlier| earlier.user == identity.user())
            .map_or_else(|| random_token(20), |earlier| earlier.id),
        user: identity.user().to_owned(),
        groups: identity.groups().to_vec(),
        email: person.email,
        iat: now,
        exp: now + oidc.ttl,
        groups_withheld: person.groups_withheld,
    };
    let cookies = oidc.jar.storing_login(request.headers(), &login).filter(|_| login.groups.len() <= stepshell_crds::MAX_GROUPS).ok_or_else(|| {
        let advice = "an administrator can list the groups that matter in --impersonate.groups, or have the provider send fewer";
        HttpError::new(403, format!("{} is in {} groups, more than a login can hold; {advice}", login.user, login.groups.len()))
    })?;
    let entry = AuditEntry {
        session: login.id,
        remote_addr: peer::address(app, request),
        ..AuditEntry::by(&identity)
    };
    app.auditor
        .record(Action::Login, &entry.with("email", login.email));
    app.metrics.login("ok");
    Ok(cookies)
}

/// Without this stop, a cookie that the browser or a proxy dropped would send the user round and round.
async fn check(app: web::Data<App>, request: HttpRequest) -> HttpResponse {
    let return_to = app.settings.site.return_address(&Query::of(&request).rd);
    if app.auth.identify(&request).is_ok() {
        return redirect(&return_to, Vec::new());
    }
    let why = "you logged in, but the login cookie did not come back. Check that cookies are allowed, that every replica has \
               the same --session.key, and that proxies pass headers of 12 KiB";
    refuse(&app, &request, &HttpError::new(401, why), &return_to)
}

/// The cookie goes even if the terminals could not be told.
async fn logout(app: web::Data<App>, request: HttpRequest) -> HttpResponse {
    let mut response = HttpResponse::Ok().json(serde_json::json!({}));
    let Auth::Oidc(oidc) = &app.auth else {
        return response;
    };
    if let Ok(caller) = Caller::of(&request)
        && let Some(login) = &caller.login
    {
        app.auditor.record(
            Action::Logout,
            &AuditEntry {
                session: login.id.clone(),
                ..caller.audit_entry()
            },
        );
        if let Err(error) = app.claims.log_out(login).await {
            response = HttpError::new(
                502,
                format!(
                    "you are logged out, but your open terminals may not have been closed: {error}"
                ),
            )
            .error_response();
        }
    }
    for cookie in oidc.jar.removing_login() {
        response.add_cookie_0_18(&cookie).ok();
    }
    response
}

async fn logged_out(app: web::Data<App>) -> HttpResponse {
    let text = "Your terminals are closed. You may still be logged in at your identity provider.";
    page(
        &app,
        HttpResponse::Ok(),
        &Message {
            title: "You are logged out",
            text,
            link: &app.settings.site.auth_url("login", ""),
        },
    )
}

fn refuse(app: &App, request: &HttpRequest, error: &HttpError, return_to: &str) -> HttpResponse {
    app.auditor.record(
        Action::LoginRefused,
        &AuditEntry {
            remote_addr: peer::address(app, request),
            ..Default::default()
        }
        .with("error", &error.error),
    );
    app.metrics.login("refused");
    let message = Message {
        title: "The login did not work",
        text: &error.error,
        link: &app.settings.site.auth_url("login", return_to),
    };
    page(app, HttpResponse::build(error.status_code()), &message)
}

fn page(
    app: &App,
    mut response: actix_web::HttpResponseBuilder,
    message: &Message,
) -> HttpResponse {
    response
        .content_type("text/html; charset=utf-8")
        .body(message.page(app.settings.site.path_prefix()))
}

fn redirect(address: &str, cookies: Vec<Cookie>) -> HttpResponse {
    let mut response = HttpResponse::Found();
    for cookie in cookies {
        response.cookie_0_18(cookie);
    }
    response.insert_header((header::LOCATION, address)).finish()
}
