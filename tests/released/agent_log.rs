//! A released agent's log is still read as the same pauses, since a paused pod outlives an upgrade.

use k8s_openapi::api::core::v1::Pod;
use serde::Deserialize;
use stepshell_argo::pause::{self, LogScanner};
use stepshell_crds::Stage;

use crate::fixtures::{Release, assert_caught};

/// The content of `agent-log.yaml`: one step's life.
#[derive(Deserialize)]
struct Recording {
    pod: Pod,
    moments: Vec<Moment>,
}

/// What was logged since the moment before, and the pause that the release then reported.
#[derive(Deserialize)]
struct Moment {
    log: String,
    pause: Option<ReportedPause>,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct ReportedPause {
    stage: Stage,
    exit_code: Option<i32>,
}

#[test]
fn the_agents_lines_are_read_as_the_same_pauses() {
    for release in Release::all() {
        release.assert_unbroken(&misreadings(&release.document("agent-log.yaml")));
    }
}

fn misreadings(recording: &Recording) -> Vec<String> {
    let mut scanner = LogScanner::new(&recording.pod, "main");
    let mut breaks = Vec::new();
    for moment in &recording.moments {
        let _ = scanner.feed(moment.log.as_bytes());
        let read = pause::current(&recording.pod, "main", scanner.evidence());
        let read = read.map(|pause| ReportedPause {
            stage: pause.stage,
            exit_code: pause.exit_code,
        });
        if read != moment.pause {
            let Moment { log, pause } = moment;
            breaks.push(format!("{log:?} is read as {read:?}, not {pause:?}"));
        }
    }
    breaks
}

#[test]
fn a_line_that_is_not_understood_is_caught() {
    for word in ["stepshell-agent/", "state=", "exit=", "done"] {
        let mut recording: Recording = Release::all()[0].document("agent-log.yaml");
        for moment in &mut recording.moments {
            // With `done`, a reader that takes a released step for a paused one.
            moment.log = moment.log.replace(word, "after");
        }
        assert_caught(&misreadings(&recording), "is read as");
    }
}
