//! What one step alone gets of its surroundings, in the cases that are slow to stage in a cluster.

use crate::*;

const WORKFLOW: &str = "
spec:
  entrypoint: main
  arguments: {parameters: [{name: mode, valueFrom: {configMapKeyRef: {name: c, key: k}}}]}
  volumes:
    - {name: made, emptyDir: {medium: '{{steps.first.outputs.result}}'}}
    - {name: unknown, emptyDir: {medium: '{{steps.first.hostNodeName}}'}}
  templates:
    - {name: main, nodeSelector: {from: main}, synchronization: {mutexes: [{name: db}]}, steps: [[{name: part, templateRef: {name: lib, template: part}}]]}
    - {name: tell, container: {args: ['{{workflow.status}}', '{{workflow.failures}}']}}
    - {name: mount, container: {args: ['{{workflow.parameters.mode}}'], volumeMounts: [{name: made}]}}
    - {name: lost, container: {volumeMounts: [{name: unknown}]}}
status:
  phase: Error
  startedAt: '2026-01-01T00:00:00Z'
  storedTemplates:
    namespaced/lib/part: {name: part, tolerations: [{key: gpu}], dag: {tasks: [{name: try, template: try}]}}
    namespaced/lib/try:
      name: try
      retryStrategy: {affinity: {nodeAntiAffinity: {}}}
      container: {args: ['{{tasks.name}} {{retries}} {{lastRetry.exitCode}} {{lastRetry.status}} {{lastRetry.duration}} {{workflow.mainEntrypoint}}']}
  nodes:
    w: {id: w, name: w, displayName: w, type: Steps, templateName: main, phase: Failed, message: 'a<b', finishedAt: '2026-01-01T00:01:00Z'}
    first: {id: first, name: 'w[0].first', type: Pod, boundaryID: w, outputs: {result: Memory}}
    part: {id: part, name: 'w[1].part', type: DAG, boundaryID: w, templateRef: {name: lib, template: part}}
    try: {id: try, name: 'w[1].part.try(0:a.b)', type: Retry, boundaryID: part, templateName: try, templateScope: namespaced/lib, children: [try0, try1]}
    try0: {id: try0, name: 'w[1].part.try(0:a.b)(0)', type: Pod, boundaryID: part, templateName: try, templateScope: namespaced/lib,
           phase: Error, outputs: {exitCode: '7'}, startedAt: '2026-01-01T00:00:10Z', finishedAt: '2026-01-01T00:00:14Z'}
    try1: {id: try1, name: 'w[1].part.try(0:a.b)(1)', type: Pod, boundaryID: part, templateName: try, templateScope: namespaced/lib}
    mount: {id: mount, name: 'w[2].mount', type: Pod, boundaryID: w, templateName: mount}
    lost: {id: lost, name: 'w[2].lost', type: Pod, boundaryID: w, templateName: lost}
    step-exit: {id: step-exit, name: 'w[2].mount.onExit', type: Pod, boundaryID: w, templateName: tell, startedAt: '2026-01-01T00:00:30Z'}
    early: {id: early, name: w.hooks.early, type: Pod, templateName: tell, startedAt: '2026-01-01T00:00:00Z'}
    late: {id: late, name: w.hooks.late, type: Pod, templateName: tell, startedAt: '2026-01-01T00:01:00Z'}
    exit: {id: exit, name: w.onExit, type: Pod, templateName: tell, phase: Error}
";

fn alone(node: &str) -> Rewritten {
    copy(&format!("onlyNode: {node}"), WORKFLOW)
}

#[test]
fn a_step_inherits_from_its_own_caller_alone_and_knows_its_attempt() {
    for node in ["try", "try1"] {
        let copy = alone(node);
        let entrypoint = template(&copy, "only-node");
        assert_eq!(entrypoint["tolerations"], json!([{"key": "gpu"}]));
        assert_eq!(entrypoint.get("nodeSelector"), None);
        let seen = &template(&copy, "try")["container"]["args"][0];
        assert_eq!(seen, "try(0:a.b) 1 7 Error 4 main");
        assert_eq!(reasons(&copy), ["NotInherited", "NotInherited"]);
        assert!(copy.warnings[0].message.ends_with("mutex db"));
    }
    let first = alone("try0");
    let seen = &template(&first, "try")["container"]["args"][0];
    assert_eq!(seen, "try(0:a.b) 0 0  0 main");
    assert_eq!(reasons(&first), ["NotInherited"]);
}

#[test]
fn a_handler_sees_the_workflow_as_it_stood_when_the_handler_started() {
    let seen = |node| template(&alone(node), "tell")["container"]["args"].clone();
    assert_eq!(seen("step-exit")[0], "Running");
    assert_eq!(seen("early"), json!(["Running", "\"null\""]));
    for node in ["late", "exit"] {
        let seen = seen(node);
        assert_eq!(seen[0], "Failed");
        let failures: String = serde_json::from_str(seen[1].as_str().unwrap()).unwrap();
        let root = r#"[{"displayName":"w","message":"a\u003cb","templateName":"main","phase":"Failed","podName":"w","finishedAt":"2026-01-01T00:01:00Z"},"#;
        assert!(failures.starts_with(root), "{failures}");
        assert_eq!(failures.matches("displayName").count(), 2);
        assert_eq!(reasons(&alone(node)), ["ValueUncertain"]);
    }
}

#[test]
fn a_volume_gets_an_earlier_result_or_the_run_is_refused() {
    let copy = alone("mount");
    let volume = &copy.workflow["spec"]["volumes"][0];
    assert_eq!(volume["emptyDir"]["medium"], "Memory");
    assert!(copy.warnings[1].message.ends_with("hold today: mode"));
    assert!(refusal("onlyNode: lost", WORKFLOW).starts_with("volume unknown reads"));
}

#[test]
fn a_large_value_that_is_read_many_times_is_refused_before_it_is_written() {
    let large = "x".repeat(200_000);
    let table = [
        ("{{workflow.failures}}", "exit"),
        ("{{=workflow.annotations['helm.sh/note']}}", "exit"),
        ("{{steps.first.outputs.result}}", "mount"),
    ];
    for (tag, node) in table {
        let mut workflow = yaml(WORKFLOW);
        workflow["metadata"] = json!({"annotations": {"helm.sh/note": large}});
        workflow["status"]["nodes"]["w"]["message"] = json!(large);
        workflow["status"]["nodes"]["first"]["outputs"]["result"] = json!(large);
        workflow["spec"]["templates"][1]["container"]["args"] = json!([tag.repeat(1000)]);
        workflow["spec"]["volumes"][0]["emptyDir"]["medium"] = json!(tag.repeat(1000));
        let refusal = attempt(&format!("onlyNode: {node}"), &[workflow]).unwrap_err();
        assert!(refusal.to_string().contains("MiB of memory"), "{tag}");
    }
}
