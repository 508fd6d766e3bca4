//! What holds for every server flag: it has a `STEPSHELL_` variable, and a switch takes a value.

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Command};

/// The one flag whose empty value means something: that no claim holds groups.
const MAY_BE_EMPTY: &str = "oidc.groups-claim";

/// Applies the conventions to each of a command's own flags.
pub fn apply(command: Command) -> Command {
    command.mut_args(with_variable).mut_args(with_switch_value)
}

/// Lets a flag such as `--oidc.client-id` be set by `STEPSHELL_OIDC_CLIENT_ID`. An empty variable
/// counts as not set.
fn with_variable(flag: Arg) -> Arg {
    let name = flag.get_long().unwrap_or_default();
    let variable = format!("STEPSHELL_{}", name.replace(['.', '-'], "_").to_uppercase());
    let is_empty = std::env::var_os(&variable).is_some_and(|value| value.is_empty());
    if is_empty && name != MAY_BE_EMPTY {
        return flag;
    }
    // Help would otherwise print the variables' values, secrets among them.
    flag.env(variable).hide_env_values(true)
}

/// Lets a switch be written `--name`, `--name=true` or `--name=false`.
fn with_switch_value(flag: Arg) -> Arg {
    if !matches!(flag.get_action(), ArgAction::SetTrue) {
        return flag;
    }
    flag.action(ArgAction::Set)
        .num_args(0..=1)
        .default_missing_value("true")
        .value_name("BOOL")
        .value_parser(BoolishValueParser::new())
        .hide_possible_values(true)
}
