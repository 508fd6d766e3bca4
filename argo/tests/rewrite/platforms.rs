//! Workflows of Kubeflow and Metaflow, metrics, and the limits of Argo's full CRDs.

use crate::*;

const KUBEFLOW: &str = r#"
metadata:
  labels: {pipeline/runid: run-1, pipeline/persistedFinalState: 'true', scheduledworkflows.kubeflow.org/workflowIndex: '3', team: ml}
spec:
  entrypoint: root
  podMetadata: {annotations: {pipelines.kubeflow.org/v2_component: 'true'}}
  templates:
    - {name: root, dag: {tasks: [{name: d, template: driver, arguments: {parameters: [{name: task, value: '{"cachingOptions":{"enableCache":true}}'}]}}]}}
    - {name: driver, container: {args: [--run_id, run-1, --dag_execution_id, '4']}}
status:
  nodes:
    d: {id: d, name: w.d, type: Pod, templateName: driver}
"#;

#[test]
fn a_kubeflow_copy_is_a_run_of_its_own_with_no_cache() {
    let copy = copy("{}", KUBEFLOW);
    assert_eq!(
        copy.workflow["metadata"]["labels"],
        json!({"team": "ml", "stepshell.io/debug-of": "w"})
    );
    let task = &template(&copy, "root")["dag"]["tasks"][0]["arguments"]["parameters"][0];
    assert_eq!(task["value"], r#"{"cachingOptions":{"enableCache":false}}"#);
    let run_id = &template(&copy, "driver")["container"]["args"][1];
    assert_eq!(run_id, "{{workflow.uid}}");
    assert_eq!(reasons(&copy), ["PlatformRecords"]);
}

#[test]
fn one_kubeflow_step_keeps_its_ids_and_warns_of_the_harm() {
    let copy = copy("onlyNode: d", KUBEFLOW);
    assert_eq!(template(&copy, "driver")["container"]["args"][1], "run-1");
    assert!(
        copy.warnings[0]
            .message
            .contains("overwrites that run's outputs")
    );
}

#[test]
fn metrics_events_and_the_old_kubeflow_cache_are_switched_off() {
    let workflow = "
spec:
  entrypoint: a
  metrics: {prometheus: [{name: runs}]}
  templateDefaults: {metrics: {prometheus: [{name: steps}]}}
  templates:
    - name: a
      metrics: {prometheus: [{name: rows}]}
      metadata: {labels: {pipelines.kubeflow.org/cache_enabled: 'true'}}
      container: {args: ['flow.py --with=argo_workflows_internal:auto-emit-argo-events=1 step']}";
    let copy = copy("{}", workflow);
    assert_eq!(
        reasons(&copy),
        ["MetricsOff", "MemoizationOff", "PlatformRecords"]
    );
    assert!(copy.warnings[0].message.ends_with("rows, runs, steps"));
    let text = copy.workflow.to_string();
    assert!(!text.contains("metrics"));
    assert!(text.contains("auto-emit-argo-events=0 step"));
    assert!(text.contains(r#"cache_enabled":"false""#));
}

#[test]
fn past_200_templates_those_that_cannot_run_go_and_the_rest_are_warned_about() {
    let calling = |called: usize| {
        let name = |index: usize| format!("t{index}");
        let steps = (0..called).map(|index| json!({"name": name(index), "template": name(index)}));
        let mut templates = vec![json!({"name": "main", "steps": [Vec::from_iter(steps)]})];
        templates.extend((0..210).map(|index| json!({"name": name(index), "container": {}})));
        attempt(
            "{}",
            &[json!({"spec": {"entrypoint": "main", "templates": templates}})],
        )
        .unwrap()
    };
    let fitting = calling(199);
    assert_eq!(
        fitting.workflow["spec"]["templates"]
            .as_array()
            .unwrap()
            .len(),
        200
    );
    assert_eq!(reasons(&fitting), [""; 0]);
    assert_eq!(reasons(&calling(200)), ["ManyTemplates"]);
}
