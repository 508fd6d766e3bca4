//! What a copy needs besides the DebugRun's spec.

use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::readable;
use crate::json::scalar_text;

/// The facts about a run that come from the installation and the moment.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The copy's name.
    pub name: String,
    pub requested_by: Option<String>,
    pub now: Timestamp,
    /// What is left of the run's lifetime.
    pub deadline_seconds: i64,
    /// How long Argo keeps the finished copy.
    pub ttl_seconds: i32,
    pub agent: AgentSettings,
}

/// What an installation chooses about the init container that brings the agent.
#[derive(Clone, Debug)]
pub struct AgentSettings {
    pub image: String,
    /// The names of Secrets in the workflow's namespace.
    pub pull_secrets: Vec<String>,
    pub resources: AgentResources,
    pub seccomp: Seccomp,
}

/// The init container's seccomp profile. Pod Security's `restricted` wants one, and OpenShift's
/// `anyuid` forbids any.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Seccomp {
    RuntimeDefault,
    Unset,
}

impl FromStr for Seccomp {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "RuntimeDefault" => Ok(Self::RuntimeDefault),
            "Unset" => Ok(Self::Unset),
            _ => Err("give RuntimeDefault or Unset"),
        }
    }
}

/// The init container's requests and limits, written as JSON.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct AgentResources {
    #[serde(default)]
    requests: Map<String, Value>,
    #[serde(default)]
    limits: Map<String, Value>,
}

impl AgentResources {
    pub(super) fn to_json(&self) -> Value {
        json!(self)
    }
}

impl FromStr for AgentResources {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let resources: Self = serde_json::from_str(text).map_err(|error| {
            format!(r#"{error}; give JSON such as {{"limits": {{"memory": "64Mi"}}}}"#)
        })?;
        for amount in resources.requests.values().chain(resources.limits.values()) {
            if !readable::is_quantity(&scalar_text(amount).unwrap_or_default()) {
                return Err(format!(
                    "{amount} is not an amount; write one such as 500m or 64Mi"
                ));
            }
        }
        Ok(resources)
    }
}
