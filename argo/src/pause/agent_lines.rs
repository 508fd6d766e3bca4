//! The agent's lines, version 1: `stepshell-agent/1 pod=UID container=NAME seq=N time=SECONDS run=N state=S [exit=N]`.
//!
//! A step can print any log, its own included. So only lines with this pod's UID count, and of those the latest.

use jiff::Timestamp;

use super::log::{self, Evidence};
use crate::output::AGENT_MARK;

const KILLED: i32 = 137;

pub(super) struct AgentLines {
    prefix: String,
    sequence: u64,
    /// When the agent last spoke, in seconds.
    time: i64,
}

impl AgentLines {
    pub fn new(pod_uid: &str, container: &str) -> Self {
        Self {
            prefix: format!("{AGENT_MARK}{pod_uid} container={container} "),
            sequence: 0,
            time: 0,
        }
    }

    pub fn after_line(&mut self, before: Evidence, line: &str) -> Evidence {
        self.own_line(line)
            .or_else(|| {
                self.agent_was_killed(line)
                    .filter(|_| before != Evidence::Finished)
            })
            .unwrap_or(before)
    }

    fn own_line(&mut self, line: &str) -> Option<Evidence> {
        let (_, fields) = line.rsplit_once(&self.prefix)?;
        let field = |name: &str| {
            fields
                .split_whitespace()
                .find_map(|field| field.strip_prefix(name)?.strip_prefix('='))
        };
        let evidence = match field("state")? {
            "before" => Evidence::Waiting,
            "after" => Evidence::Exited(field("exit").and_then(|code| code.parse().ok())),
            "done" => Evidence::Finished,
            _ => Evidence::Started,
        };
        (self.sequence, self.time) = (
            field("seq")?
                .parse()
                .ok()
                .filter(|sequence| *sequence > self.sequence)?,
            field("time")?.parse().ok()?,
        );
        Some(evidence)
    }

    /// Then Argo's own pause holds the step. The executor's line names no pod, so it must tell of a kill, and be new.
    fn agent_was_killed(&self, line: &str) -> Option<Evidence> {
        let exit = log::after_line(Evidence::Started, line);
        let (_, rest) = line
            .rsplit_once("time=")
            .or_else(|| line.rsplit_once(r#""time":"#))?;
        let time: Timestamp = rest
            .trim_start_matches('"')
            .split(['"', ' '])
            .next()?
            .parse()
            .ok()?;
        (matches!(exit, Evidence::Exited(None | Some(KILLED))) && time.as_second() >= self.time)
            .then_some(exit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Paused pods outlive upgrades, so these lines must be understood for good.
    #[test]
    fn only_this_containers_latest_line_counts() {
        let own = |rest: &str| format!("stepshell-agent/1 pod=uid container=main {rest}");
        let exit = |time: &str, code| {
            format!(
                "time=1970-01-01T00:{time}Z level=INFO msg=\"sub-process exited\" argo=true error=\"exit status {code}\""
            )
        };
        let table = [
            (own("seq=1 time=60 run=0 state=before"), Evidence::Waiting),
            (own("seq=2 time=60 run=0 state=running"), Evidence::Started),
            (
                own("seq=9 time=60 run=1 state=after exit=1").replace("uid", "other"),
                Evidence::Started,
            ),
            (
                own("seq=9 time=60 run=1 state=after exit=1").replace("main", "main2"),
                Evidence::Started,
            ),
            (own("seq=1 time=60 run=0 state=before"), Evidence::Started),
            (exit("05:00", 3), Evidence::Started),
            (exit("00:59", 137), Evidence::Started),
            (
                format!(
                    "no newline{}",
                    own("seq=3 time=70 run=1 state=after exit=3 future=x")
                ),
                Evidence::Exited(Some(3)),
            ),
            (
                own("seq=5 time=80 run=2 state=after exit=0"),
                Evidence::Exited(Some(0)),
            ),
            (exit("05:00", 137), Evidence::Exited(Some(137))),
            (
                own("seq=6 time=90 run=2 state=done exit=137"),
                Evidence::Finished,
            ),
            (exit("05:00", 137), Evidence::Finished),
        ];
        let (mut lines, mut evidence) = (AgentLines::new("uid", "main"), Evidence::NotStarted);
        for (line, expected) in table {
            evidence = lines.after_line(evidence, &line);
            assert_eq!(evidence, expected, "{line}");
        }
    }

    proptest! {
        #[test]
        fn an_exit_code_is_read_whatever_the_step_printed(noise in r"(time=|seq=9|state=done|exit=1|pod=uid| |\PC){0,12}", code: u8) {
            let mut lines = AgentLines::new("uid", "main");
            prop_assert_eq!(lines.after_line(Evidence::Started, &noise), Evidence::Started);
            let line = format!("{noise}stepshell-agent/1 pod=uid container=main seq=1 time=1 run=1 state=after exit={code}");
            prop_assert_eq!(lines.after_line(Evidence::Started, &line), Evidence::Exited(Some(code.into())));
        }
    }
}
