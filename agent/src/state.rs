//! What the agent is doing, told to shells by a file and to the operator by a line in the log.

use std::fs;
use std::io::Write;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::paths;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Phase {
    Before,
    Running,
    After,
    Done,
}

#[derive(Deserialize, Serialize)]
pub struct State {
    pub phase: Phase,
    /// How many times the command has run to its end.
    pub runs: u32,
    pub exit_code: Option<u8>,
    pub command: Vec<String>,
    pub directory: String,
}

impl State {
    pub fn load() -> anyhow::Result<Self> {
        let json = fs::read(paths::own("json"))
            .context("this container's command has not started under stepshell")?;
        Ok(serde_json::from_slice(&json)?)
    }

    /// Neither failure may stop the step. The highest `sequence` is the truth, wherever else its line is printed.
    pub fn publish(&self, sequence: u64) {
        let draft = paths::own("draft");
        fs::write(&draft, serde_json::json!(self).to_string())
            .and_then(|()| fs::rename(draft, paths::own("json")))
            .ok();

        // Paused pods outlive upgrades: version 1 may gain fields at its end, and must otherwise stay as it is.
        let (pod, container) = (
            std::env::var("STEPSHELL_POD_UID").unwrap_or_default(),
            paths::container(),
        );
        let (phase, time) = (
            format!("{:?}", self.phase).to_lowercase(),
            jiff::Timestamp::now().as_second(),
        );
        let exit = self
            .exit_code
            .map(|code| format!(" exit={code}"))
            .unwrap_or_default();
        let line = format!(
            "stepshell-agent/1 pod={pod} container={container} seq={sequence} time={time} run={} state={phase}{exit}\n",
            self.runs
        );
        std::io::stderr().write_all(line.as_bytes()).ok();
    }
}
