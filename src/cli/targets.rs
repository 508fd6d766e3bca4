//! Reading the argument that says what a command acts on.

use std::convert::Infallible;

use stepshell_argo::{ArgoKind, ArgoObject};

/// Reads `NAME` as a Workflow, and `KIND/NAME` with the kind written as kubectl takes it.
pub fn workflow_source(text: &str) -> Result<ArgoObject, &'static str> {
    let (kind, name) = text.split_once('/').unwrap_or(("workflow", text));
    let kind = kind.to_lowercase();
    let singular = kind.trim_end_matches(".argoproj.io").trim_end_matches('s');
    let kind = match singular {
        "wf" | "workflow" => ArgoKind::Workflow,
        "wftmpl" | "workflowtemplate" => ArgoKind::WorkflowTemplate,
        "cwft" | "cwftmpl" | "clusterworkflowtemplate" => ArgoKind::ClusterWorkflowTemplate,
        "cwf" | "cronwf" | "cronworkflow" => ArgoKind::CronWorkflow,
        _ => {
            return Err(
                "the kind must be workflow, workflowtemplate, clusterworkflowtemplate or cronworkflow",
            );
        }
    };
    Ok(ArgoObject {
        kind,
        name: name.to_owned(),
    })
}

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
    fn a_kind_is_read_in_every_form_that_kubectl_takes() {
        for (text, kind) in [
            ("etl", ArgoKind::Workflow),
            ("wf/etl", ArgoKind::Workflow),
            ("Workflows.argoproj.io/etl", ArgoKind::Workflow),
            ("wftmpl/etl", ArgoKind::WorkflowTemplate),
            ("cwft/etl", ArgoKind::ClusterWorkflowTemplate),
            ("cronworkflows/etl", ArgoKind::CronWorkflow),
        ] {
            let name = "etl".to_owned();
            assert_eq!(workflow_source(text), Ok(ArgoObject { kind, name }));
        }
        assert!(workflow_source("job/etl").is_err());
    }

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
