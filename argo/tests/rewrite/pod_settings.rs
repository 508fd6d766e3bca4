//! What reaches a stopping step's pod: over its patches, of its deadlines, and for its agent.

use stepshell_argo::rewrite::AgentResources;

use crate::*;

const PATCH: &str = r#"{"containers":[{"name":"main","image":"theirs","command":["launch"]}]}"#;
const TAG: &str = "{{inputs.parameters.patch}}";
const BEFORE: &str = "breakpoints: [{when: Before}]";
const ON_FAILURE: &str = "breakpoints: [{when: OnFailure}]";
const NEW_IMAGE: &str = "{breakpoints: [{when: Before}], overrides: {image: ours}}";
const LEAF: &str = "/spec/templates/1";

/// A workflow of one step, with fields added at a pointer.
fn workflow_with(pointer: &str, fields: Value) -> Value {
    let mut workflow = yaml(
        "
spec:
  entrypoint: main
  templateDefaults: {}
  templates:
    - {name: main, steps: [[{name: a, template: leaf}]]}
    - {name: leaf, inputs: {parameters: [{name: patch}]}, container: {image: i, command: [own]}}
status: {nodes: {a: {id: a, name: w, type: Pod, templateName: leaf}}}",
    );
    workflow["status"]["nodes"]["a"]["inputs"] =
        json!({"parameters": [{"name": "patch", "value": PATCH}]});
    for (field, value) in fields.as_object().unwrap() {
        workflow.pointer_mut(pointer).unwrap()[field] = value.clone();
    }
    workflow
}

fn copy_of(run: &str, workflow: &Value) -> Rewritten {
    attempt(run, std::slice::from_ref(workflow)).unwrap()
}

fn patch_of(copy: &Rewritten) -> &str {
    template(copy, "leaf")["podSpecPatch"].as_str().unwrap()
}

fn container_of(copy: &Rewritten) -> String {
    template(copy, "leaf")["container"].to_string()
}

#[test]
fn a_patch_that_could_set_the_command_leaves_the_plain_pause() {
    let could = [
        TAG,
        "containers: {{inputs.parameters.patch}}",
        "containers: '{{inputs.parameters.patch}}'",
        r#"{"containers": [{{inputs.parameters.patch}}]}"#,
        r#"{"containers": [{"name": "{{inputs.parameters.patch}}", "command": ["x"]}]}"#,
        r#"{"containers": [{"name": "main", {{inputs.parameters.patch}} }]}"#,
    ];
    for pointer in ["/spec", "/spec/templateDefaults", LEAF] {
        for patch in could {
            let copy = copy_of(
                BEFORE,
                &workflow_with(pointer, json!({"podSpecPatch": patch})),
            );
            assert!(reasons(&copy).contains(&"PlainPause"), "{pointer} {patch}");
            assert!(container_of(&copy).contains("ARGO_DEBUG_PAUSE_BEFORE"));
        }
        let cannot = "containers: [{name: main, resources: {limits: {cpu: {{inputs.parameters.patch}} } } }]";
        let copy = copy_of(
            BEFORE,
            &workflow_with(pointer, json!({"podSpecPatch": cannot})),
        );
        assert_eq!(reasons(&copy), [""; 0]);
        assert!(container_of(&copy).contains("--before"));
    }
}

#[test]
fn the_agent_and_the_overrides_come_after_a_known_patch() {
    let alone = "{onlyNode: a, breakpoints: [{when: Before}], overrides: {image: ours}}";
    let table = [
        (NEW_IMAGE, "/spec", PATCH),
        (NEW_IMAGE, "/spec/templateDefaults", PATCH),
        (NEW_IMAGE, LEAF, PATCH),
        (alone, LEAF, TAG),
    ];
    for (run, pointer, patch) in table {
        let copy = copy_of(run, &workflow_with(pointer, json!({"podSpecPatch": patch})));
        let patch = yaml(&patch_of(&copy).replace("{{=", "'").replace(")}}", ")'"));
        let command = [
            "/var/run/stepshell/bin/stepshell",
            "run",
            "--before",
            "--",
            "launch",
        ];
        assert_eq!(
            patch["containers"].as_array().unwrap().last().unwrap(),
            &json!({"name": "main", "image": "ours", "command": command})
        );
        assert!(!reasons(&copy).contains(&"PatchWins"));
    }
}

#[test]
fn a_computed_patch_is_merged_with_a_warning_and_a_copy_of_that_starts_afresh() {
    let original = workflow_with(LEAF, json!({"podSpecPatch": TAG}));
    let once = copy_of(NEW_IMAGE, &original);
    assert!(patch_of(&once).contains("ours"));
    assert_eq!(reasons(&once), ["PlainPause", "PatchWins"]);
    assert_eq!(
        patch_of(&copy_of(NEW_IMAGE, &once.workflow)),
        patch_of(&once)
    );
    assert_eq!(patch_of(&copy_of("{}", &once.workflow)), TAG);
}

#[test]
fn the_agent_gets_the_steps_own_deadlines_in_a_copy_of_a_copy_too() {
    let table = [
        (LEAF, json!({"activeDeadlineSeconds": 20}), "20"),
        (LEAF, json!({"timeout": TAG}), TAG),
        ("/spec/templateDefaults", json!({"timeout": "1m"}), "1m"),
        (
            "/spec",
            json!({"podSpecPatch": "activeDeadlineSeconds: 7"}),
            "7",
        ),
    ];
    for (pointer, fields, deadline) in table {
        let original = workflow_with(pointer, fields);
        let plain = copy_of(
            "{agent: false, breakpoints: [{when: OnFailure}]}",
            &original,
        );
        assert_eq!(reasons(&plain), ["DeadlineLifted"]);
        let once = copy_of(ON_FAILURE, &original);
        assert_eq!(reasons(&once), [""; 0]);
        for source in [&original, &once.workflow, &plain.workflow] {
            let container = container_of(&copy_of(ON_FAILURE, source));
            assert!(container.contains(&format!(r#""--on-failure","--deadline={deadline}","--""#)));
        }
    }
}

#[test]
fn the_pods_deadline_is_a_patch_where_one_can_be_added_and_else_a_timeout() {
    let left = "{{=max(10, 600 - int(float(workflow.duration)))}}";
    let table = [
        (
            "hostname: h",
            format!("activeDeadlineSeconds: {left}\nhostname: h"),
        ),
        (
            r#"{"a": 1}"#,
            format!(r#"{{"activeDeadlineSeconds": {left}, "a": 1}}"#),
        ),
    ];
    for (patch, expected) in table {
        let copy = copy_of(BEFORE, &workflow_with(LEAF, json!({"podSpecPatch": patch})));
        assert_eq!(patch_of(&copy), expected);
        assert_eq!(template(&copy, "leaf")["timeout"], "{{=''}}");
    }
    for patch in [
        "{}",
        "  hostname: h",
        "---\nhostname: h",
        "activeDeadlineSeconds: 5",
    ] {
        let copy = copy_of(BEFORE, &workflow_with(LEAF, json!({"podSpecPatch": patch})));
        assert_eq!(patch_of(&copy), patch);
        assert_eq!(
            template(&copy, "leaf")["timeout"],
            "{{=max(10 + int(float(workflow.duration)), 600 - int(float(workflow.duration)))}}s"
        );
    }
}

#[test]
fn a_run_of_a_template_gets_no_patch_that_would_displace_the_controllers_default() {
    let mut source = workflow_with(LEAF, json!({}));
    assert!(patch_of(&copy_of(BEFORE, &source)).starts_with("activeDeadlineSeconds"));

    source["kind"] = json!("WorkflowTemplate");
    let run = "{workflowTemplateRef: {name: w}, breakpoints: [{when: Before}]}";
    let copy = copy_of(run, &source);
    let leaf = template(&copy, "leaf");
    assert_eq!(leaf.get("podSpecPatch"), None);
    assert!(leaf["timeout"].as_str().unwrap().contains("600 - "));
}

#[test]
fn only_a_pod_that_can_pause_is_kept_from_eviction() {
    let original = workflow_with(LEAF, json!({}));
    let armed = copy_of(BEFORE, &original);
    let annotations = &template(&armed, "leaf")["metadata"]["annotations"];
    assert_eq!(annotations["karpenter.sh/do-not-disrupt"], "true");
    assert_eq!(
        annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"],
        "false"
    );
    assert!(
        !copy_of("{}", &original)
            .workflow
            .to_string()
            .contains("karpenter")
    );
}

#[test]
fn the_agents_resources_are_checked() {
    assert!(r#"{"limits": {"cpu": 1, "memory": "1Gi"}}"#.parse::<AgentResources>().is_ok());
    for wrong in [
        "cpu=1",
        r#"{"limit": {}}"#,
        r#"{"limits": {"memory": "1GB"}}"#,
    ] {
        assert!(wrong.parse::<AgentResources>().is_err(), "{wrong}");
    }
}
