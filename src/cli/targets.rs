//! Reading the argument that says which pod a command acts on.

use std::convert::Infallible;

/// A pod, named directly or as the place where a run is paused.
#[derive(Clone, Debug, PartialEq)]
pub enum PodTarget {
    Pod(String),
    DebugRun(String),
}

/// Reads `NAME`, `pod/NAME` or `debugrun/NAME`. The API server judges the name itself.
pub fn pod_target(text: &str) -> Result<PodTarget, Infallible> {
    let target = match text.split_once('/') {
        Some((kind, name)) if kind.to_lowercase().starts_with("debugrun") => {
            PodTarget::DebugRun(name.to_owned())
        }
        Some(("po" | "pod" | "pods", name)) => PodTarget::Pod(name.to_owned()),
        _ => PodTarget::Pod(text.to_owned()),
    };
    Ok(target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_a_pod_unless_it_names_a_run() {
        for (text, expected) in [
            ("app", PodTarget::Pod("app".to_owned())),
            ("pod/app", PodTarget::Pod("app".to_owned())),
            ("debugrun/a", PodTarget::DebugRun("a".to_owned())),
            (
                "DebugRuns.stepshell.io/a",
                PodTarget::DebugRun("a".to_owned()),
            ),
        ] {
            assert_eq!(pod_target(text), Ok(expected));
        }
    }
}
