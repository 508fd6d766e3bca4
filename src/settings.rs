//! From flags to each half's settings, refusing combinations that are incomplete or unsafe.

use anyhow::{Context, bail, ensure};
use stepshell_access::Identity;
use stepshell_crds::{MAX_ARGUMENT_CHARS, MAX_COMMAND_WORDS};
use stepshell_frontend_server::{
    self as frontend, AuthSettings, ClaimMapping, ProviderSettings, SessionKey, Site,
    TerminalSettings, is_local_host,
};

use crate::flags::{AuthFlags, AuthMode, Groups, OperatorFlags, SharedFlags, WebFlags};
use crate::listen::ListenAddress;

/// Also returns the webhook's address, if there is a webhook.
pub fn operator(
    shared: &SharedFlags,
    flags: OperatorFlags,
) -> anyhow::Result<(Option<ListenAddress>, stepshell_operator::Settings)> {
    let OperatorFlags {
        debug_image,
        allowed_debug_images,
        lease,
        replica_name,
        webhook_service,
        webhook_listen,
    } = flags;
    let address = webhook_service.as_ref().map(|_| webhook_listen);
    let settings = stepshell_operator::Settings {
        base_url: shared
            .base_url
            .as_ref()
            .map(|site| site.base_url().to_owned()),
        debug_image,
        allowed_debug_images: without_blanks(&allowed_debug_images),
        default_command: default_command_for_status(shared)?,
        debug_ttl_seconds: shared.debug_ttl,
        max_lifetime_seconds: shared.max_lifetime,
        agent_image: shared.agent_image.clone(),
        lease,
        replica_name: given(replica_name),
        webhook_service,
    };
    Ok((address, settings))
}

fn default_command(shared: &SharedFlags) -> anyhow::Result<Vec<String>> {
    match shlex::split(&shared.default_command) {
        Some(words) if !words.is_empty() => Ok(words),
        _ => bail!("--exec.default-command is empty, or has an unclosed quote"),
    }
}

/// The default command, or nothing if it is too long for a ShellSession's status: the API server
/// would refuse every status that held it.
fn default_command_for_status(shared: &SharedFlags) -> anyhow::Result<Vec<String>> {
    let words = default_command(shared)?;
    let is_too_long = |word: &String| word.chars().count() > MAX_ARGUMENT_CHARS;
    if words.len() > MAX_COMMAND_WORDS || words.iter().any(is_too_long) {
        tracing::warn!(
            max_words = MAX_COMMAND_WORDS,
            max_word_chars = MAX_ARGUMENT_CHARS,
            "--exec.default-command is too long for a session's status, so only the page will use it"
        );
        return Ok(Vec::new());
    }
    Ok(words)
}

pub fn web(
    shared: &SharedFlags,
    flags: WebFlags,
) -> anyhow::Result<(ListenAddress, frontend::Settings, AuthSettings)> {
    let WebFlags {
        mut listen,
        trusted_proxies,
        allowed_hosts,
        namespaces,
        discover_namespaces,
        argo_enabled,
        argo_ui_url,
        grace,
        idle_timeout,
        ping_interval,
        max_per_user,
        max_per_minute,
        replica_ip,
        auth,
    } = flags;
    let site = shared.base_url.clone().context("--base-url is required: the address at which users open the page. For the commands that need no server, see --help")?;
    let mut allowed_hosts = without_blanks(&allowed_hosts);
    if auth.mode == AuthMode::None && !auth.allow_insecure_none {
        const ADVICE: &str = "--auth.mode none gives every visitor one user's rights, so it serves this machine only, \
                              unless --auth.allow-insecure-none is set";
        ensure!(
            is_local_host(site.host()),
            "--base-url is not a localhost URL: {ADVICE}"
        );
        ensure!(
            allowed_hosts.iter().all(|host| is_local_host(host)),
            "--allowed-hosts names another machine: {ADVICE}"
        );
        listen = listen.loopback_only().context(ADVICE)?;
        if allowed_hosts.is_empty() {
            allowed_hosts = ["localhost", "127.0.0.1", "[::1]", site.host()]
                .map(str::to_owned)
                .into();
        }
    }
    let auth = match auth.mode {
        AuthMode::None => no_login(auth)?,
        AuthMode::Oidc => oidc(auth, &site)?,
    };
    let settings = frontend::Settings {
        site,
        trusted_proxies,
        allowed_hosts,
        namespaces: without_blanks(&namespaces),
        discovers_namespaces: discover_namespaces,
        default_command: default_command(shared)?,
        terminal: TerminalSettings {
            grace: grace.unsigned_abs(),
            idle_timeout: idle_timeout.unsigned_abs(),
            ping_interval: ping_interval.unsigned_abs(),
            max_per_user,
            max_per_minute,
        },
        own_address: listen.as_seen_at(replica_ip),
        argo_enabled,
        argo_ui_url: argo_ui_url.map(|site| site.base_url().to_owned()),
        debug_ttl_seconds: shared.debug_ttl,
        max_lifetime_seconds: shared.max_lifetime,
        agent_image: shared.agent_image.clone(),
    };
    Ok((listen, settings, auth))
}

fn no_login(flags: AuthFlags) -> anyhow::Result<AuthSettings> {
    let user =
        given(flags.dev_user).context("--auth.mode none needs --dev.user: the user to act as")?;
    tracing::warn!(user, "there is no login: every visitor acts as this user");
    Ok(AuthSettings::None(Identity::new(
        &user,
        groups(&flags.dev_groups),
    )?))
}

fn oidc(flags: AuthFlags, site: &Site) -> anyhow::Result<AuthSettings> {
    let issuer = given(flags.issuer)
        .context("--oidc.issuer is required; to try stepshell with no login, use --auth.mode none --dev.user NAME")?;
    if !site.is_secure_context()
        || issuer
            .parse::<Site>()
            .is_ok_and(|issuer| !issuer.is_secure_context())
    {
        tracing::warn!(
            "--base-url or --oidc.issuer is plain http, so anyone on the network can take over a login"
        );
    }
    let read = |file: std::path::PathBuf| {
        std::fs::read(&file)
            .with_context(|| format!("cannot read --oidc.ca-file {}", file.display()))
    };
    let provider = ProviderSettings {
        issuer,
        client_id: given(flags.client_id).context("--oidc.client-id is required")?,
        client_secret: given(flags.client_secret),
        scopes: without_blanks(&flags.scopes),
        authorities: flags.ca_file.map(read).transpose()?,
    };
    let mapping = ClaimMapping {
        username_claim: flags.username_claim,
        groups_claim: flags.groups_claim,
        user_prefix: flags.user_prefix.unwrap_or_default(),
        group_prefix: flags.group_prefix.unwrap_or_default(),
    };
    let parse = |flag: &str, text: &str| {
        SessionKey::from_base64(text).with_context(|| {
            format!("{flag} takes 32 bytes in base64; make a key with: openssl rand -base64 32")
        })
    };
    let key = given(flags.session_key).map(|key| parse("--session.key", &key)).transpose()?.unwrap_or_else(|| {
        tracing::warn!("--session.key is not set: a restart logs everyone out, and replicas do not share logins");
        SessionKey::random()
    });
    let old_keys = without_blanks(&flags.old_session_keys)
        .iter()
        .map(|key| parse("--session.old-keys", key))
        .collect::<Result<_, _>>()?;
    Ok(AuthSettings::Oidc {
        provider,
        mapping,
        key,
        old_keys,
        ttl: flags.session_ttl,
    })
}

/// An empty variable is not set, and a Secret made from a file often ends in a newline.
fn given(value: Option<String>) -> Option<String> {
    value
        .map(|text| text.trim().to_owned())
        .filter(|text| !text.is_empty())
}

pub fn groups(lists: &[Groups]) -> Vec<String> {
    lists
        .iter()
        .flat_map(|list| without_blanks(&list.0))
        .collect()
}

fn without_blanks(items: &[String]) -> Vec<String> {
    items
        .iter()
        .filter_map(|item| given(Some(item.clone())))
        .collect()
}
