use super::*;

fn asked() -> Value {
    json!({
        "name": "main",
        "image": "new",
        "command": [paths::PROGRAM, "run", "--", "work"],
        "resources": {"limits": {"memory": "1Gi"}},
        "env": [
            {"name": variables::ARGO_PAUSE_AFTER, "value": "true"},
            {"name": "A", "value": "secret"},
            {"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        ],
    })
}

fn run() -> DebugRunSpec {
    let overrides = json!({
        "image": "new",
        "resources": {"limits": {"memory": "1024Mi"}},
        "env": [asked()["env"][1], asked()["env"][2]],
    });
    serde_json::from_value(json!({"breakpoints": [], "overrides": overrides})).unwrap()
}

fn pod_of(template: &str, came: &Value) -> Pod {
    let init = json!({"name": "init", "env": [{"name": "ARGO_TEMPLATE", "value": template}]});
    serde_json::from_value(json!({
        "metadata": {"annotations": {labels::TEMPLATE: "load"}},
        "spec": {
            "volumes": [{"name": pod::RUN_VOLUME}],
            "initContainers": [init, {"name": agent::NAME}],
            "containers": [came],
        },
    }))
    .unwrap()
}

#[test]
fn each_loss_is_told_and_refutes_only_its_own_difference() {
    let differences = [
        Warning::of(DifferenceReason::Image, "image"),
        Warning::of(DifferenceReason::Resources, "resources"),
        Warning::of(DifferenceReason::Env, variable_is_set("A")),
        Warning::of(DifferenceReason::Env, variable_is_set("B")),
    ];
    let table = [
        ("/image", json!("old"), "image old, not new", vec![0]),
        ("/resources", json!({}), "memory unset, not 1Gi", vec![1]),
        ("/env/1/value", json!("other"), "have A as", vec![2]),
        ("/env/1/name", json!("C"), "have A as", vec![2]),
        ("/env/2/valueFrom", json!(null), "have B as", vec![3]),
        ("/command", json!(["work"]), "lost the agent", vec![]),
        ("/env/0/value", json!("false"), "its breakpoint", vec![]),
    ];
    let template = json!({"container": asked()}).to_string();
    for (pointer, value, words, expected) in table {
        let mut came = asked();
        *came.pointer_mut(pointer).unwrap() = value;
        let found = of_pod(&pod_of(&template, &came), &run());
        assert_eq!(found.len(), 1, "{found:?}");
        let message = &found[0].warning.message;
        assert!(message.contains(words) && !message.contains("secret"));
        let refuted: Vec<usize> = (0..differences.len())
            .filter(|index| found[0].refutes(&differences[*index]))
            .collect();
        assert_eq!(refuted, expected, "{pointer}");
    }
}

#[test]
fn what_is_only_added_is_no_loss() {
    let mut came = asked();
    came["env"][2]["valueFrom"]["fieldRef"]["apiVersion"] = json!("v1");
    came["resources"]["requests"] = json!({"memory": "1Gi"});
    let template = json!({"container": asked()}).to_string();
    assert_eq!(of_pod(&pod_of(&template, &came), &run()), []);
}

#[test]
fn another_step_is_not_held_to_the_overrides() {
    let template = json!({"container": {"image": "own"}}).to_string();
    let came = json!({"name": "main", "image": "patched"});
    assert_eq!(of_pod(&pod_of(&template, &came), &run()), []);
}

#[test]
fn overrides_that_cannot_be_checked_are_said_to_be_so() {
    let pod = pod_of("offloaded", &asked());
    let found = of_pod(&pod, &run());
    assert!(found[0].warning.message.contains("cannot check"));
    assert_eq!(of_pod(&pod, &DebugRunSpec::default()), []);
}
