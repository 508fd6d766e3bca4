//! Each fetch takes a right, so only what is needed may be asked for.

use crate::*;

const WORKFLOW: &str = "
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - {name: a, templateRef: {name: ran, template: stored}}
          - {name: b, templateRef: {name: outer, template: first}}
          - {name: c, templateRef: {name: outer, template: second}}
          - {name: d, template: bare}
    - {name: bare, container: {image: app}}
status:
  storedTemplates: {namespaced/ran/stored: {container: {command: [x]}}}
  nodes: {a: {id: a, name: w, type: Pod, templateName: bare}}
";

fn objects() -> Vec<Value> {
    let outer = "
kind: WorkflowTemplate
metadata: {name: outer}
spec:
  templates:
    - {name: first, steps: [[{name: s, templateRef: {name: inner, template: t, clusterScope: true}}]]}
    - {name: second, container: {command: [x]}}
    - {name: unused, steps: [[{name: s, templateRef: {name: elsewhere, template: t}}]]}";
    let inner = "
kind: ClusterWorkflowTemplate
metadata: {name: inner}
spec: {templates: [{name: t, container: {command: [x]}}]}";
    vec![yaml(WORKFLOW), yaml(outer), yaml(inner)]
}

#[test]
fn owners_are_fetched_once_and_a_pod_only_to_learn_a_command() {
    let owners = "Workflow w, WorkflowTemplate outer, ClusterWorkflowTemplate inner";
    let table = [
        ("breakpoints: [{when: After}]", format!("{owners}, Pod w")),
        (
            "{breakpoints: [{when: After}], agent: false}",
            owners.into(),
        ),
        (
            "breakpoints: [{when: After, templates: [{name: second}]}]",
            owners.into(),
        ),
        (
            "{breakpoints: [{when: After, templates: [{name: bare}]}], overrides: {image: new}}",
            owners.into(),
        ),
    ];
    for (run, expected) in table {
        let outcome = prepare_from(run, &objects());
        assert_eq!(outcome.result.err(), None, "{run}");
        assert_eq!(outcome.fetched.join(", "), expected, "{run}");
    }
}

#[test]
fn a_pod_that_cannot_be_read_is_not_taken_for_gone() {
    let run = yaml("{workflowRef: {name: w}, breakpoints: [{when: After}]}");
    let run = serde_json::from_value(run).unwrap();
    let workflow = yaml(
        "
spec: {entrypoint: bare, templates: [{name: bare, container: {image: app}}]}
status: {nodes: {a: {id: a, name: w, type: Pod, templateName: bare}}}",
    );
    let with_pod = |failure: fn(u16) -> FetchError<u16>, code| {
        let fetch = |address: ArgoObject| match address.kind {
            ArgoKind::Pod => ready(Err(failure(code))),
            _ => ready(Ok(workflow.clone())),
        };
        finish(prepare(&run, &settings(), fetch))
    };
    let without_pod = with_pod(FetchError::Absent, 404).unwrap();
    assert_eq!(reasons(&without_pod), ["PlainPause"]);
    let failed = with_pod(FetchError::Failed, 503);
    assert!(matches!(failed, Err(PrepareError::Fetch(503))));
}

#[test]
fn nothing_is_fetched_after_a_refusal() {
    let outcome = prepare_from("parameters: [{name: typo, value: x}]", &objects());
    assert!(matches!(outcome.result, Err(Failure::Refused(_))));
    assert_eq!(outcome.fetched, ["Workflow w"]);
}

#[test]
fn a_workflow_that_draws_on_too_many_objects_is_refused() {
    let with_owners = |count: usize| {
        let mut steps = Vec::new();
        let mut objects = Vec::new();
        for number in 0..count {
            let name = format!("o{number}");
            steps.push(json!({"name": name, "templateRef": {"name": name, "template": "t"}}));
            objects.push(json!({
                "kind": "WorkflowTemplate",
                "metadata": {"name": name},
                "spec": {"templates": [{"name": "t"}]},
            }));
        }
        let main = json!({"name": "main", "steps": [steps]});
        objects.push(json!({"spec": {"entrypoint": "main", "templates": [main]}}));
        attempt("{}", &objects)
    };
    assert_eq!(with_owners(63).err(), None);
    assert_eq!(with_owners(64).err(), None);
    let refusal = with_owners(65).unwrap_err().to_string();
    assert!(refusal.contains("more than 64"), "{refusal}");
}
