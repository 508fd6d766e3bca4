use crate::*;

const WORKFLOW: &str = "
spec:
  entrypoint: main
  templates:
    - name: main
      dag:
        tasks:
          - {name: a, template: leaf}
          - {name: b, template: group}
          - {name: c, template: set}
          - {name: d, inline: {script: {source: x}}}
          - {name: e, template: wait}
          - {name: f, template: server}
    - {name: group, steps: [[{name: again, template: group}, {name: a, template: leaf}]]}
    - {name: leaf, container: {command: [x]}}
    - {name: set, containerSet: {containers: [{name: one}, {name: two}]}}
    - {name: wait, suspend: {}}
    - {name: server, daemon: true, container: {}}
    - {name: unused, container: {}}
";

/// The paths of the containers that stop.
fn armed(breakpoint: &str) -> Vec<String> {
    fn find(value: &Value, path: String) -> Vec<String> {
        let path = value["name"]
            .as_str()
            .map_or(path.clone(), |name| format!("{path}/{name}"));
        match value {
            _ if value["env"].to_string().contains("ARGO_DEBUG_PAUSE") => vec![path],
            Value::Array(items) => items
                .iter()
                .flat_map(|item| find(item, path.clone()))
                .collect(),
            Value::Object(fields) => fields
                .values()
                .flat_map(|field| find(field, path.clone()))
                .collect(),
            _ => Vec::new(),
        }
    }
    find(
        &copy(
            &format!("{{agent: false, breakpoints: [{{when: After, {breakpoint}}}]}}"),
            WORKFLOW,
        )
        .workflow["spec"],
        String::new(),
    )
}

#[test]
fn only_the_chosen_containers_stop() {
    assert_eq!(armed(""), ["/main/d", "/leaf", "/set/one", "/set/two"]);
    assert_eq!(
        armed("templates: [{name: d}, {name: server}]"),
        ["/main/d", "/server"]
    );
    assert_eq!(
        armed("templates: [{name: set}], containers: [two]"),
        ["/set/two"]
    );
    // Task a calls the same leaf from outside the group, and goes on.
    assert_eq!(armed("templates: [{name: group}]"), ["/leaf-2"]);
}

#[test]
fn a_template_that_cannot_stop_is_refused_with_those_that_can() {
    for (name, why) in [
        ("typo", "there is no template"),
        ("wait", "cannot pause"),
        ("unused", "is not called"),
    ] {
        let refusal = refusal(
            &format!("breakpoints: [{{when: Before, templates: [{{name: {name}}}]}}]"),
            WORKFLOW,
        );
        assert!(
            refusal.contains(why) && refusal.ends_with("can pause: d, leaf, server, set"),
            "{refusal}"
        );
    }
    assert!(
        refusal(
            "breakpoints: [{when: Before, containers: [three]}]",
            WORKFLOW
        )
        .ends_with("they have: main, one, two")
    );
}

#[test]
fn a_computed_reference_falls_back_to_a_patch_that_keeps_the_users_own() {
    let workflow = "spec: {entrypoint: main, podSpecPatch: 'hostname: h', templates: [{name: main, steps: [[{name: a, templateRef: {name: lib, template: '{{item}}'}}]]}]}";
    let copy = copy("breakpoints: [{when: Before}]", workflow);
    let patch = json!({"hostname": "h", "containers": [{"name": "main", "env": [{"name": "ARGO_DEBUG_PAUSE_BEFORE", "value": "true"}]}]});
    assert_eq!(
        yaml(copy.workflow["spec"]["podSpecPatch"].as_str().unwrap()),
        patch
    );
    assert_eq!(reasons(&copy), vec!["EveryPodPauses", "OutputsNotIsolated"]);
}

#[test]
fn handlers_and_locks_are_warned_about_and_handlers_can_be_skipped() {
    let workflow = "
spec:
  entrypoint: main
  onExit: bye
  synchronization: {mutexes: [{name: db}]}
  templates:
    - {name: main, steps: [[{name: a, template: bye, hooks: {exit: {template: bye}}}]]}
    - {name: bye, container: {}}";
    assert_eq!(
        reasons(&copy("{}", workflow)),
        ["ExitHandlersRun", "LocksHeld"]
    );
    let skipped = copy("exitHandlers: Skip", workflow);
    assert_eq!(reasons(&skipped), vec!["LocksHeld"]);
    assert_eq!(
        &template(&skipped, "main")["steps"],
        &json!([[{"name": "a", "template": "bye"}]])
    );
}
