//! What a step itself has printed, as Argo's executor and our agent write into the same log.

/// How each of the agent's lines starts.
pub(crate) const AGENT_MARK: &str = "stepshell-agent/1 pod=";
/// In each of the executor's lines, when it logs as text.
pub(crate) const EXECUTOR_MARK: &str = " argo=true";

/// Their lines can be glued to a last line of the step's that has no line break. The executor's warnings stay.
pub fn own_lines(log: &str) -> impl Iterator<Item = &str> {
    log.lines().filter_map(|line| match foreign_part(line) {
        Some(0) => None,
        Some(start) => line.get(..start),
        None => Some(line),
    })
}

fn foreign_part(line: &str) -> Option<usize> {
    let of_executor = |start: &usize| {
        let rest = line.get(*start..).unwrap_or_default();
        rest.contains(EXECUTOR_MARK)
            && (rest.contains(" level=INFO ") || rest.contains(" level=info "))
    };
    line.find(AGENT_MARK)
        .or_else(|| line.rfind("time=").filter(of_executor))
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

    proptest! {
        #[test]
        fn an_unfinished_line_keeps_its_own_part(own in r"(time=|\PC){1,20}", foreign in prop::sample::select(&FOREIGN[..])) {
            let log = format!("{own}{foreign}\n");
            prop_assert_eq!(Vec::from_iter(own_lines(&log)), [own.as_str()]);
        }
    }
}
