//! What a container's log tells about its command. Argo's executor and our agent write into the same log.

use std::ops::ControlFlow;

use k8s_openapi::api::core::v1::Pod;

use super::agent_lines::AgentLines;
use crate::agent;
use crate::output::EXECUTOR_MARK;

/// The executor's lines are short, but can be glued to the end of a long line of the step's.
const KEPT_LINE_END: usize = 1024;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Evidence {
    #[default]
    NotStarted,
    /// The agent says that it waits for the first marker.
    Waiting,
    Started,
    /// With the exit code, where the executor tells it.
    Exited(Option<i32>),
    /// The agent has let the step go.
    Finished,
}

/// Reads a log in chunks of any size, with flat memory.
pub struct LogScanner {
    agent: Option<AgentLines>,
    line_end: Vec<u8>,
    evidence: Evidence,
}

impl LogScanner {
    pub fn new(pod: &Pod, container: &str) -> Self {
        let agent = agent::wraps(pod, container)
            .then(|| AgentLines::new(pod.metadata.uid.as_deref().unwrap_or_default(), container));
        Self {
            agent,
            line_end: Vec::new(),
            evidence: Evidence::NotStarted,
        }
    }

    /// Breaks when no later line can change the evidence.
    pub fn feed(&mut self, chunk: &[u8]) -> ControlFlow<()> {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.line_end
                .extend_from_slice(&piece[piece.len().saturating_sub(KEPT_LINE_END)..]);
            self.line_end
                .drain(..self.line_end.len().saturating_sub(KEPT_LINE_END));
            if piece.ends_with(b"\n") {
                let line = String::from_utf8_lossy(&self.line_end);
                self.evidence = match &mut self.agent {
                    Some(agent) => agent.after_line(self.evidence, &line),
                    None => after_line(self.evidence, &line),
                };
                self.line_end.clear();
            }
        }
        if self.is_settled() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// With the agent an exit is not the end, as the command can be run again.
    pub fn is_settled(&self) -> bool {
        matches!(
            (&self.agent, self.evidence),
            (_, Evidence::Finished) | (None, Evidence::Exited(_))
        )
    }

    pub fn evidence(&self) -> Evidence {
        self.evidence
    }
}

pub(super) fn after_line(before: Evidence, line: &str) -> Evidence {
    let has = |text: &str, json: &str| line.contains(text) || line.contains(json);
    let from_executor = has(EXECUTOR_MARK, r#""argo":true"#);
    if from_executor
        && has(
            r#"msg="sub-process exited""#,
            r#""msg":"sub-process exited""#,
        )
    {
        // Before 4.0 the executor wrote its level in lower case, and "no error" whatever had happened.
        let tells_result = has("level=INFO", r#""level":"INFO""#);
        return Evidence::Exited(exit_code(line).filter(|_| tells_result));
    }
    let command_ran =
        !from_executor || line.contains("waiting for signals") || line.contains("capturing logs");
    if command_ran && before == Evidence::NotStarted {
        Evidence::Started
    } else {
        before
    }
}

/// Only what follows the message is the executor's own: the step's last words may come before it.
fn exit_code(line: &str) -> Option<i32> {
    let (_, fields) = line.rsplit_once("sub-process exited")?;
    if fields.contains("error=<nil>") || fields.contains(r#""error":null"#) {
        return Some(0);
    }
    fields
        .split_once("exit status ")?
        .1
        .split('"')
        .next()?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const START: &str =
        "time=2026-01-01T00:00:00Z level=INFO msg=\"waiting for signals\" argo=true\n";
    const EXIT_3: &str = "time=2026-01-01T00:00:01Z level=INFO msg=\"sub-process exited\" argo=true error=\"exit status 3\"\n";

    fn scan(log: &[u8], chunk_size: usize) -> Evidence {
        let mut scanner = LogScanner::new(&Pod::default(), "main");
        for chunk in log.chunks(chunk_size) {
            let _ = scanner.feed(chunk);
        }
        scanner.evidence()
    }

    #[test]
    fn each_kind_of_line_is_understood() {
        let table = [
            ("", Evidence::NotStarted),
            (
                "level=INFO msg=\"waiting for dependency\" argo=true dependency=a\n",
                Evidence::NotStarted,
            ),
            (START, Evidence::Started),
            ("hello\n", Evidence::Started),
            ("the sub-process exited\n", Evidence::Started),
            (EXIT_3, Evidence::Exited(Some(3))),
            (
                "level=INFO msg=\"sub-process exited\" argo=true error=<nil>\n",
                Evidence::Exited(Some(0)),
            ),
            (
                "level=INFO msg=\"sub-process exited\" argo=true error=\"failed to start command\"\n",
                Evidence::Exited(None),
            ),
            (
                "level=info msg=\"sub-process exited\" argo=true error=\"<nil>\"\n",
                Evidence::Exited(None),
            ),
            (
                "{\"level\":\"INFO\",\"msg\":\"sub-process exited\",\"argo\":true,\"error\":\"exit status 137\"}\n",
                Evidence::Exited(Some(137)),
            ),
            (
                "{\"argo\":true,\"error\":null,\"level\":\"info\",\"msg\":\"sub-process exited\"}\n",
                Evidence::Exited(None),
            ),
        ];
        for (log, expected) in table {
            assert_eq!(scan(log.as_bytes(), 4096), expected, "{log}");
        }
    }

    #[test]
    fn text_glued_before_the_exit_line_cannot_change_its_result() {
        let log = format!("my own error=<nil> {EXIT_3}");
        assert_eq!(scan(log.as_bytes(), 4096), Evidence::Exited(Some(3)));
    }

    proptest! {
        #[test]
        fn the_exit_is_found_among_any_output_however_it_is_split(
            before in prop::collection::vec(any::<u8>(), 0..3000),
            after in prop::collection::vec(any::<u8>(), 0..300),
            chunk_size in 1usize..2000,
        ) {
            let log = [START.as_bytes(), &before, EXIT_3.as_bytes(), &after].concat();
            prop_assert_eq!(scan(&log, chunk_size), Evidence::Exited(Some(3)));
        }
    }
}
