//! The command line. Every server flag can also be set by its `STEPSHELL_` variable.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand, value_parser};
use stepshell_frontend_server::Site;
use tracing::Level;

use crate::listen::ListenAddress;
use crate::manifests::Part;

const DEFAULT_COMMAND: &str =
    "/bin/sh -c 'export TERM=xterm-256color; command -v bash >/dev/null 2>&1 && exec bash || exec sh'";

/// A debugger for Argo Workflows. With no subcommand, runs the web server and the operator together.
#[derive(Parser)]
#[command(name = "stepshell", version, args_conflicts_with_subcommands = true)]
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
    pub kubeconfig: Option<PathBuf>,
    /// How long a finished debug workflow is kept
    #[arg(long = "argo.debug-ttl", value_name = "SECONDS", default_value_t = 3600, value_parser = value_parser!(i32).range(0..))]
    pub debug_ttl: i32,
    /// Serve /healthz and /readyz on this address, apart from the page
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
    /// How users are identified. With none, every visitor is --dev.user
    #[arg(long = "auth.mode", value_name = "MODE")]
    pub auth_mode: Option<AuthMode>,
    /// Let --auth.mode none serve other machines
    #[arg(long = "auth.allow-insecure-none", default_value_t = false)]
    pub allow_insecure_none: bool,
    /// Refuse requests whose Host header names anything else
    #[arg(long = "allowed-hosts", value_name = "HOSTS", value_delimiter = ',')]
    pub allowed_hosts: Vec<String>,
    /// With --auth.mode none, the user to act as
    #[arg(long = "dev.user", value_name = "NAME")]
    pub dev_user: Option<String>,
    /// With --auth.mode none, that user's groups
    #[arg(long = "dev.groups", value_name = "NAMES", value_delimiter = ',')]
    pub dev_groups: Vec<String>,
    /// Namespaces to offer to users who may not list them
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub namespaces: Vec<String>,
    /// What a terminal runs by default, quoted as for a shell
    #[arg(long = "exec.default-command", value_name = "COMMAND", default_value = DEFAULT_COMMAND)]
    pub default_command: String,
    /// Offer workflows, re-runs and releases
    #[arg(long = "argo.enabled", default_value_t = true)]
    pub argo_enabled: bool,
    /// The address of Argo's own UI, for links
    #[arg(long = "argo.ui-url", value_name = "URL")]
    pub argo_ui_url: Option<Site>,
}

#[derive(Clone, Copy, clap::ValueEnum, PartialEq)]
pub enum AuthMode {
    None,
}

#[derive(Args)]
#[command(next_help_heading = "Operator")]
pub struct OperatorFlags {
    /// The default image of debug containers. It needs sh and tail
    #[arg(long = "debug.image", value_name = "IMAGE", default_value = "nicolaka/netshoot:latest")]
    pub debug_image: String,
    /// The longest lifetime that a DebugRun may ask for
    #[arg(long = "argo.max-lifetime", value_name = "SECONDS", default_value_t = 86400, value_parser = value_parser!(i32).range(10..))]
    pub max_lifetime: i32,
}

impl Cli {
    pub fn from_process() -> Self {
        Self::from_arg_matches(&Self::definition().get_matches()).unwrap_or_else(|error| error.exit())
    }

    fn definition() -> clap::Command {
        let server = |command: clap::Command| command.mut_args(server_flag);
        server(Self::command()).mut_subcommand("frontend-server", server).mut_subcommand("operator", server)
    }
}

/// Gives a flag its variable, and lets a switch be written `--name`, `--name=true` or `--name=false`.
fn server_flag(flag: clap::Arg) -> clap::Arg {
    let variable = format!("STEPSHELL_{}", flag.get_long().unwrap_or_default().replace(['.', '-'], "_").to_uppercase());
    // Help would otherwise print the variables' values, secrets among them.
    let flag = flag.env(variable).hide_env_values(true);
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
