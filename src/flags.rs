//! The command line. Every server flag can also be set by its `STEPSHELL_` variable.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand, value_parser};
use ipnet::IpNet;
use jiff::SignedDuration;
use stepshell_frontend_server::Site;
use stepshell_operator::NamespacedName;
use tracing::Level;

use crate::cli;
pub use crate::defaults::{DEFAULT_AGENT_IMAGE, DEFAULT_COMMAND, DEFAULT_DEBUG_TTL_SECONDS};
pub use crate::duration::duration;
use crate::listen::ListenAddress;
use crate::manifests::Part;

/// A debugger for Argo Workflows. With no subcommand, runs the web server and the operator together.
#[derive(Parser)]
#[command(
    name = "stepshell",
    version,
    next_line_help = true,
    args_conflicts_with_subcommands = true
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub shared: SharedFlags,
    #[command(flatten)]
    pub web: WebFlags,
    #[command(flatten)]
    pub operator: OperatorFlags,
}

#[derive(Subcommand)]
#[expect(
    clippy::large_enum_variant,
    reason = "there is one, for the life of the process"
)]
pub enum Command {
    /// Run the web server alone
    FrontendServer {
        #[command(flatten)]
        shared: SharedFlags,
        #[command(flatten)]
        web: WebFlags,
    },
    /// Run the operator alone
    Operator {
        #[command(flatten)]
        shared: SharedFlags,
        #[command(flatten)]
        operator: OperatorFlags,
    },
    #[command(flatten)]
    Personal(cli::Command),
    /// Print a completion script
    Completion { shell: clap_complete::Shell },
    /// Print the CRDs and the admission policy as YAML
    Manifests {
        /// Print only this part
        #[arg(long)]
        only: Option<Part>,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Both halves")]
pub struct SharedFlags {
    /// The public URL of the page. The web server requires it; the operator uses it for links in status
    #[arg(long = "base-url", value_name = "URL")]
    pub base_url: Option<Site>,
    /// The credentials of stepshell's own ServiceAccount. The default is the pod's
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<OsString>,
    /// What a terminal runs by default, quoted as for a shell
    #[arg(long = "exec.default-command", value_name = "COMMAND", default_value = DEFAULT_COMMAND)]
    pub default_command: String,
    /// How long a finished debug workflow is kept
    #[arg(long = "argo.debug-ttl", value_name = "SECONDS", default_value_t = DEFAULT_DEBUG_TTL_SECONDS, value_parser = value_parser!(i32).range(0..))]
    pub debug_ttl: i32,
    /// The longest lifetime that a DebugRun may ask for
    #[arg(long = "argo.max-lifetime", value_name = "SECONDS", default_value_t = 86400, value_parser = value_parser!(i32).range(10..))]
    pub max_lifetime: i32,
    /// The image with stepshell's agent. The pods of debug runs pull it
    #[arg(long = "agent.image", value_name = "IMAGE", default_value = DEFAULT_AGENT_IMAGE)]
    pub agent_image: String,
    /// Impersonate only these groups, and drop a user's others. Use commas, or a JSON list. The default is all
    #[arg(long = "impersonate.groups", value_name = "NAMES")]
    pub pinned_groups: Vec<Groups>,
    /// Record each exec, debug container, run and release as a Kubernetes Event
    #[arg(long = "audit.events", default_value_t = true)]
    pub audit_events: bool,
    /// Serve /metrics, /healthz and /readyz on this address, apart from the page
    #[arg(long = "metrics.listen", value_name = "ADDRESS")]
    pub metrics_listen: Option<ListenAddress>,
    /// error, warn, info, debug or trace
    #[arg(long = "log.level", value_name = "LEVEL", default_value = "info")]
    pub log_level: Level,
}

#[derive(Args)]
#[command(next_help_heading = "Web server")]
pub struct WebFlags {
    /// The address of the page and the API
    #[arg(long, value_name = "ADDRESS", default_value = ":8080")]
    pub listen: ListenAddress,
    /// Proxies whose X-Forwarded-For is believed, as addresses or CIDR ranges
    #[arg(long = "trusted-proxies", value_name = "RANGES", value_delimiter = ',', value_parser = address_range)]
    pub trusted_proxies: Vec<IpNet>,
    /// Refuse requests whose Host header names anything else
    #[arg(long = "allowed-hosts", value_name = "HOSTS", value_delimiter = ',')]
    pub allowed_hosts: Vec<String>,
    /// Namespaces to offer to users who may not list them
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub namespaces: Vec<String>,
    /// Also offer those whose RoleBindings name the user. It needs the right to list and watch RoleBindings
    #[arg(long = "namespaces.discover", default_value_t = false)]
    pub discover_namespaces: bool,
    /// How long a terminal waits for its client to come back
    #[arg(long = "terminal.grace", value_name = "DURATION", default_value = "2m", value_parser = duration)]
    pub grace: SignedDuration,
    /// Close a terminal in which nothing was typed or shown for this long
    #[arg(long = "terminal.idle-timeout", value_name = "DURATION", default_value = "2h", value_parser = duration)]
    pub idle_timeout: SignedDuration,
    /// How often both sides of a terminal are pinged. One that misses three is taken for dead
    #[arg(long = "terminal.ping-interval", value_name = "DURATION", default_value = "25s", value_parser = duration)]
    pub ping_interval: SignedDuration,
    /// The most sessions that one user may have open on one replica
    #[arg(
        long = "terminal.max-per-user",
        value_name = "COUNT",
        default_value_t = 64
    )]
    pub max_per_user: usize,
    /// The most sessions that one user may open in a minute on one replica
    #[arg(
        long = "terminal.max-per-minute",
        value_name = "COUNT",
        default_value_t = 240
    )]
    pub max_per_minute: u32,
    /// The address at which other replicas reach this one. The default is that of --listen
    #[arg(long = "replica-ip", value_name = "IP")]
    pub replica_ip: Option<std::net::IpAddr>,
    /// Offer workflows, re-runs and releases
    #[arg(long = "argo.enabled", default_value_t = true)]
    pub argo_enabled: bool,
    /// The address of Argo's own UI, for links
    #[arg(long = "argo.ui-url", value_name = "URL")]
    pub argo_ui_url: Option<Site>,
    #[command(flatten)]
    pub auth: AuthFlags,
}

/// Secrets are plain strings here: the parser would print a value that it refused.
#[derive(Args)]
#[command(next_help_heading = "Login", about = None, long_about = None)]
pub struct AuthFlags {
    /// How users are identified. With none, every visitor is --dev.user
    #[arg(long = "auth.mode", value_name = "MODE", default_value = "oidc")]
    pub mode: AuthMode,
    /// Let --auth.mode none serve other machines
    #[arg(long = "auth.allow-insecure-none", default_value_t = false)]
    pub allow_insecure_none: bool,
    /// With --auth.mode none, the user to act as
    #[arg(long = "dev.user", value_name = "NAME")]
    pub dev_user: Option<String>,
    /// With --auth.mode none, that user's groups
    #[arg(long = "dev.groups", value_name = "NAMES")]
    pub dev_groups: Vec<Groups>,
    /// The provider's issuer URL, exactly as its discovery document gives it
    #[arg(long = "oidc.issuer", value_name = "URL")]
    pub issuer: Option<String>,
    /// The client's id at the provider
    #[arg(long = "oidc.client-id", value_name = "ID")]
    pub client_id: Option<String>,
    /// The client's secret; none for a public client. Prefer the variable, as arguments are public
    #[arg(
        long = "oidc.client-secret",
        value_name = "SECRET",
        allow_hyphen_values = true
    )]
    pub client_secret: Option<String>,
    /// The scopes to ask for
    #[arg(
        long = "oidc.scopes",
        value_name = "SCOPES",
        value_delimiter = ',',
        default_value = "openid,profile,email,groups"
    )]
    pub scopes: Vec<String>,
    /// The claim with the user's name. Dots reach into nested claims
    #[arg(
        long = "oidc.username-claim",
        value_name = "CLAIM",
        default_value = "email"
    )]
    pub username_claim: String,
    /// The claim with the user's groups; empty for none
    #[arg(
        long = "oidc.groups-claim",
        value_name = "CLAIM",
        default_value = "groups"
    )]
    pub groups_claim: String,
    /// The authorities to trust for the provider, in PEM, in place of the system's
    #[arg(long = "oidc.ca-file", value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// Put before each user's name, like kube-apiserver's --oidc-username-prefix
    #[arg(long = "impersonate.user-prefix", value_name = "PREFIX")]
    pub user_prefix: Option<String>,
    /// Put before each group's name
    #[arg(long = "impersonate.group-prefix", value_name = "PREFIX")]
    pub group_prefix: Option<String>,
    /// The key that seals cookies: 32 bytes in base64. The default is a new one at each start
    #[arg(long = "session.key", value_name = "KEY", allow_hyphen_values = true)]
    pub session_key: Option<String>,
    /// Other keys whose cookies are still accepted, for rotation
    #[arg(
        long = "session.old-keys",
        value_name = "KEYS",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    pub old_session_keys: Vec<String>,
    /// How long a login lasts, such as 8h or 90m
    #[arg(long = "session.ttl", value_name = "DURATION", default_value = "8h", value_parser = duration)]
    pub session_ttl: SignedDuration,
}

#[derive(Clone, Copy, clap::ValueEnum, PartialEq)]
pub enum AuthMode {
    Oidc,
    None,
}

#[derive(Args)]
#[command(next_help_heading = "Operator")]
pub struct OperatorFlags {
    /// The default image of debug containers. It needs sh and tail
    #[arg(
        long = "debug.image",
        value_name = "IMAGE",
        default_value = "nicolaka/netshoot:latest"
    )]
    pub debug_image: String,
    /// The only other images that debug containers may have; a final * matches any ending. The default is all
    #[arg(
        long = "debug.allowed-images",
        value_name = "IMAGES",
        value_delimiter = ','
    )]
    pub allowed_debug_images: Vec<String>,
    /// Act only while holding this Lease. Without it, run one operator only
    #[arg(long = "operator.lease", value_name = "NAMESPACE/NAME")]
    pub lease: Option<NamespacedName>,
    /// This replica's name in the Lease. The default is a random one
    #[arg(long = "operator.replica", value_name = "NAME")]
    pub replica_name: Option<String>,
    /// Serve the webhook behind this Service, and keep the Secret and MutatingWebhookConfiguration of the same name
    #[arg(long = "webhook.service", value_name = "NAMESPACE/NAME")]
    pub webhook_service: Option<NamespacedName>,
    /// The webhook's address
    #[arg(
        long = "webhook.listen",
        value_name = "ADDRESS",
        default_value = ":9443"
    )]
    pub webhook_listen: ListenAddress,
}

impl Cli {
    pub fn from_process() -> Self {
        Self::from_arg_matches(
            &Self::definition().get_matches_from(subcommand_first(std::env::args_os().collect())),
        )
        .unwrap_or_else(|error| error.exit())
    }

    pub fn definition() -> clap::Command {
        let is_plugin = std::env::args_os()
            .next()
            .is_some_and(|program| std::path::Path::new(&program).ends_with("kubectl-stepshell"));
        let server = |command: clap::Command| command.mut_args(server_flag);
        server(Self::command().bin_name(if is_plugin {
            "kubectl stepshell"
        } else {
            "stepshell"
        }))
        .mut_subcommand("frontend-server", server)
        .mut_subcommand("operator", server)
    }
}

/// kubectl takes `-n x get` as well as `get -n x`.
fn subcommand_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let mut next = 1;
    while let Some(word) = words.get(next).and_then(|word| word.to_str()) {
        if <cli::Command as Subcommand>::has_subcommand(word) {
            words[1..=next].rotate_right(1);
            break;
        }
        if ![
            "-n",
            "--namespace",
            "--context",
            "--kubeconfig",
            "--as",
            "--as-group",
        ]
        .contains(&word.split('=').next().unwrap_or_default())
        {
            break;
        }
        next += if word.contains('=') { 1 } else { 2 };
    }
    words
}

/// Gives a flag its variable, and lets a switch be written `--name`, `--name=true` or `--name=false`.
fn server_flag(flag: clap::Arg) -> clap::Arg {
    let variable = format!(
        "STEPSHELL_{}",
        flag.get_long()
            .unwrap_or_default()
            .replace(['.', '-'], "_")
            .to_uppercase()
    );
    // Help would otherwise print the variables' values, secrets among them. An empty one mostly means "not set".
    let is_blank = std::env::var_os(&variable).is_some_and(|value| value.is_empty())
        && flag.get_id() != "groups_claim";
    let flag = if is_blank {
        flag
    } else {
        flag.env(variable).hide_env_values(true)
    };
    if matches!(flag.get_action(), ArgAction::SetTrue) {
        flag.action(ArgAction::Set)
            .num_args(0..=1)
            .default_missing_value("true")
            .value_name("BOOL")
            .value_parser(BoolishValueParser::new())
            .hide_possible_values(true)
    } else {
        flag
    }
}

fn address_range(text: &str) -> Result<IpNet, &'static str> {
    let single = || text.parse::<std::net::IpAddr>().map(IpNet::from);
    text.parse()
        .or_else(|_| single())
        .map_err(|_| "give an address or a range, such as 10.0.0.0/8")
}

/// Groups from LDAP have commas in their names, so a JSON list is taken too.
#[derive(Clone)]
pub struct Groups(pub Vec<String>);

impl std::str::FromStr for Groups {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(if text.starts_with('[') {
            serde_json::from_str(text)?
        } else {
            text.split(',').map(str::to_owned).collect()
        }))
    }
}
