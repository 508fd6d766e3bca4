//! `stepshell info`: gathers what this container knows about its step, and prints the banner.

use std::io::Write;

use jiff::Timestamp;
use serde_json::Value;
use stepshell_agent_protocol::paths;

use crate::banner::{self, Variable};
use crate::state::State;

pub fn print() -> anyhow::Result<()> {
    let state = State::load()?;
    let template = read_template().unwrap_or_default();
    let banner = banner::render(&state, &template, &environment(), Timestamp::now());
    std::io::stdout().write_all(banner.as_bytes())?;
    Ok(())
}

fn read_template() -> Option<Value> {
    let json = std::fs::read(paths::ARGO_TEMPLATE).ok()?;
    serde_json::from_slice(&json).ok()
}

fn environment() -> Vec<Variable> {
    std::env::vars_os()
        .map(|(name, value)| Variable {
            name: name.to_string_lossy().into_owned(),
            value: value.to_string_lossy().into_owned(),
        })
        .collect()
}
