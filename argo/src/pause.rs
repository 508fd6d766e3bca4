//! Whether a container is paused. Argo publishes no such state, so it is derived from the pod and the log.

mod agent_lines;
mod log;

use k8s_openapi::api::core::v1::{Container, Pod};
use serde_json::Value;
use stepshell_crds::Stage;

pub use self::log::{Evidence, LogScanner};
use crate::json::Json;
use crate::pod::value_of;
use crate::{agent, pod};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Pause {
    pub stage: Stage,
    pub exit_code: Option<i32>,
    /// It was meant to stop only a failure, and Argo holds every result.
    pub is_for_failure: bool,
}

impl Pause {
    /// The command succeeded, so the operator lets it go and nobody need be told.
    pub fn is_passing(&self) -> bool {
        self.is_for_failure && self.exit_code == Some(0)
    }
}

/// Set beside Argo's variable for an `After` pause that stands for `OnFailure`.
pub(crate) const ON_FAILURE_VARIABLE: &str = "STEPSHELL_PAUSE_ON_FAILURE";

/// The variable that makes Argo's executor wait at this stage.
pub(crate) fn variable(stage: Stage) -> &'static str {
    match stage {
        Stage::Before => "ARGO_DEBUG_PAUSE_BEFORE",
        Stage::After => "ARGO_DEBUG_PAUSE_AFTER",
    }
}

/// The file whose existence ends the wait.
pub fn marker_path(container: &str, stage: Stage) -> String {
    format!(
        "{}/ctr/{container}/{}",
        pod::RUN_FOLDER,
        stage.to_string().to_lowercase()
    )
}

/// The running containers that have a breakpoint: the only ones whose logs are worth reading.
pub fn candidates(pod: &Pod) -> impl Iterator<Item = &str> {
    let armed = |container: &&Container| {
        is_armed(container, Stage::Before) || is_armed(container, Stage::After)
    };
    let alive =
        move |name: &&str| pod.metadata.deletion_timestamp.is_none() && pod::is_running(pod, name);
    pod::containers(pod)
        .iter()
        .filter(armed)
        .map(|container| container.name.as_str())
        .filter(alive)
}

pub fn current(pod: &Pod, container: &str, evidence: Evidence) -> Option<Pause> {
    candidates(pod).find(|candidate| *candidate == container)?;
    let container = pod::containers(pod)
        .iter()
        .find(|candidate| candidate.name == container)?;
    if agent::wraps(pod, &container.name) {
        return match evidence {
            Evidence::Waiting => Some(Pause {
                stage: Stage::Before,
                exit_code: None,
                is_for_failure: false,
            }),
            Evidence::Exited(exit_code) => Some(Pause {
                stage: Stage::After,
                exit_code,
                is_for_failure: false,
            }),
            Evidence::NotStarted | Evidence::Started | Evidence::Finished => None,
        };
    }
    let pause = match evidence {
        Evidence::NotStarted if dependencies_are_met(pod, &container.name) => Pause {
            stage: Stage::Before,
            exit_code: None,
            is_for_failure: false,
        },
        Evidence::NotStarted | Evidence::Waiting | Evidence::Started | Evidence::Finished => {
            return None;
        }
        Evidence::Exited(exit_code) => Pause {
            stage: Stage::After,
            exit_code,
            is_for_failure: value_of(container, ON_FAILURE_VARIABLE) == Some("true"),
        },
    };
    is_armed(container, pause.stage).then_some(pause)
}

fn is_armed(container: &Container, stage: Stage) -> bool {
    value_of(container, variable(stage)) == Some("true")
}

/// In a containerSet, a silent container may be waiting for another one rather than for us.
fn dependencies_are_met(pod: &Pod, container: &str) -> bool {
    let template = pod::template(pod);
    // Argo moves a very large template out of the pod. Only a pod with one main container is then known to have no order.
    let Some(template) = template else {
        return pod::containers(pod).len() <= 2;
    };
    let member = template
        .items("/containerSet/containers")
        .iter()
        .find(|member| member.text("/name") == Some(container));
    member
        .map_or(&[][..], |member| member.items("/dependencies"))
        .iter()
        .filter_map(Value::as_str)
        .all(|dependency| {
            pod::container_state(pod, dependency)
                .and_then(|state| state.terminated.as_ref())
                .is_some_and(|ended| ended.exit_code == 0)
        })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn step(stages: &[Stage], state: Value, first_state: Value) -> Pod {
        let env: Vec<_> = stages
            .iter()
            .map(|stage| json!({"name": variable(*stage), "value": "true"}))
            .collect();
        let template = json!({"containerSet": {"containers": [{"name": "first"}, {"name": "main", "dependencies": ["first"]}]}});
        let status = |name, state| json!({"name": name, "state": state, "image": "", "imageID": "", "ready": true, "restartCount": 0});
        serde_json::from_value(json!({
            "spec": {
                "initContainers": [{"name": "init", "env": [{"name": "ARGO_TEMPLATE", "value": template.to_string()}]}],
                "containers": [{"name": "wait"}, {"name": "first"}, {"name": "main", "env": env}],
            },
            "status": {"containerStatuses": [status("first", first_state), status("main", state)]},
        }))
        .unwrap()
    }

    fn running() -> Value {
        json!({"running": {}})
    }

    fn ended(code: i32) -> Value {
        json!({"terminated": {"exitCode": code}})
    }

    #[test]
    fn a_pause_needs_both_its_variable_and_its_evidence() {
        use Evidence::*;
        use Stage::*;
        let table: [(&[Stage], Evidence, Option<Stage>); 7] = [
            (&[Before], NotStarted, Some(Before)),
            (&[Before], Exited(Some(0)), None),
            (&[After], NotStarted, None),
            (&[After], Exited(Some(3)), Some(After)),
            (&[Before, After], Started, None),
            (&[Before, After], Exited(None), Some(After)),
            (&[], Exited(Some(3)), None),
        ];
        for (stages, evidence, expected) in table {
            let pause = current(&step(stages, running(), ended(0)), "main", evidence);
            assert_eq!(
                pause.map(|pause| pause.stage),
                expected,
                "{stages:?} {evidence:?}"
            );
        }
    }

    #[test]
    fn a_container_that_waits_for_another_is_not_paused() {
        for first in [running(), ended(1)] {
            assert_eq!(
                current(
                    &step(&[Stage::Before], running(), first),
                    "main",
                    Evidence::NotStarted
                ),
                None
            );
        }
    }

    #[test]
    fn a_container_that_is_not_running_is_not_paused() {
        for state in [ended(3), json!({"waiting": {}})] {
            assert_eq!(
                current(
                    &step(&[Stage::After], state, ended(0)),
                    "main",
                    Evidence::Exited(Some(3))
                ),
                None
            );
        }
    }
}
