//! What a step itself has printed, as Argo's executor and our agent write into the same log.

use stepshell_agent_protocol::StatusLine;

/// In each of the executor's lines, when it logs as text.
pub(crate) const EXECUTOR_MARK: &str = " argo=true";

/// How many lines to read beyond those that are wanted, for the agent's and the executor's. The
/// agent may log one a minute, so this covers a pause of a day.
pub const ROOM_FOR_FOREIGN_LINES: usize = 1500;

/// The last `count` of a log's [`own_lines`].
pub fn last_own_lines(log: &str, count: usize) -> Vec<&str> {
    let mut lines = Vec::from_iter(own_lines(log));
    lines.split_off(lines.len().saturating_sub(count))
}

/// Shortens a line to about `max_chars` by leaving out its middle, since either end may matter.
pub fn shortened(line: &str, max_chars: usize) -> String {
    let length = line.chars().count();
    if length <= max_chars {
        return line.to_owned();
    }
    let start: String = line.chars().take(max_chars / 2).collect();
    let end: String = line.chars().skip(length - max_chars / 2).collect();
    format!("{start} ... {end}")
}

/// The lines of a log, without the agent's and the executor's. The executor's warnings stay.
pub fn own_lines(log: &str) -> impl Iterator<Item = &str> {
    log.lines().filter_map(own_part)
}

/// The step's part of a line. If it printed no line break, another's line is glued to its end.
fn own_part(line: &str) -> Option<&str> {
    let agent_start = line.find(StatusLine::START);
    match agent_start.or_else(|| executor_info_start(line)) {
        None => Some(line),
        Some(0) => None,
        Some(start) => Some(&line[..start]),
    }
}

/// Where an informational line of the executor's starts within a line of the log.
fn executor_info_start(line: &str) -> Option<usize> {
    let start = line.rfind("time=")?;
    let fields = &line[start..];
    let is_info = fields.contains(" level=INFO ") || fields.contains(" level=info ");
    if is_info && fields.contains(EXECUTOR_MARK) {
        Some(start)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FOREIGN: [&str; 2] = [
        "stepshell-agent/1 pod=u container=main seq=1 time=1 run=1 state=after exit=3",
        "time=2026-01-01T00:00:00Z level=INFO msg=\"waiting for signals\" argo=true",
    ];

    #[test]
    fn lookalikes_and_warnings_stay() {
        let kept = [
            "time=3s level=INFO msg=mine",
            "",
            "time=now level=WARN msg=\"cannot save artifact\" argo=true",
        ];
        assert_eq!(
            Vec::from_iter(own_lines(&[&FOREIGN[..], &kept].concat().join("\n"))),
            kept
        );
    }

    #[test]
    fn the_last_words_outlast_foreign_lines_and_shortening() {
        let log = format!("a\nb\nc\n{}", format!("{}\n", FOREIGN[0]).repeat(20));
        assert_eq!(last_own_lines(&log, 2), ["b", "c"]);
        assert_eq!(last_own_lines(&log, 9), ["a", "b", "c"]);
        assert_eq!(shortened("één twee drie", 8), "één  ... drie");
        assert_eq!(shortened("één twee", 8), "één twee");
    }

    proptest! {
        #[test]
        fn an_unfinished_line_keeps_its_own_part(own in r"(time=|\PC){1,20}", foreign in prop::sample::select(&FOREIGN[..])) {
            let log = format!("{own}{foreign}\n");
            prop_assert_eq!(Vec::from_iter(own_lines(&log)), [own.as_str()]);
        }
    }
}
