//! Large workflows fit the budget, and costly ones are refused.

use crate::*;

const MOVED: &str = "stepshell/{{workflow.name}}/";
const SIZE: usize = 2000;

fn workflow(templates: Vec<Value>) -> Value {
    json!({"spec": {"entrypoint": "main", "templates": templates}})
}

fn leaf(name: &str, read: &str, written: &str) -> Value {
    json!({
        "name": name,
        "container": {"command": ["x"]},
        "inputs": {"artifacts": [{"name": "i", "s3": {"key": read}}]},
        "outputs": {"artifacts": [{"name": "o", "s3": {"key": written}}]},
    })
}

/// A DAG in which each leaf depends on the one before.
fn chain(count: usize, leaf_at: impl Fn(&str, usize) -> Value) -> Value {
    let mut tasks = Vec::new();
    let mut templates = Vec::new();
    for number in 1..=count {
        let name = format!("s{number}");
        tasks.push(json!({"name": name, "template": name, "depends": format!("s{}", number - 1)}));
        templates.push(leaf_at(&name, number));
    }
    templates.push(json!({"name": "main", "dag": {"tasks": tasks}}));
    workflow(templates)
}

fn moved_readers(copy: &Rewritten) -> usize {
    let templates = copy.workflow["spec"]["templates"].as_array().unwrap();
    let has_moved = |template: &&Value| template["inputs"].to_string().contains(MOVED);
    templates.iter().filter(has_moved).count()
}

#[test]
fn all_steps_may_share_one_key() {
    let shared = chain(SIZE, |name, _| leaf(name, "state", "state"));
    assert_eq!(moved_readers(&attempt("{}", &[shared]).unwrap()), SIZE - 1);
}

#[test]
fn every_level_of_nesting_may_have_a_key() {
    let mut templates = vec![yaml("{name: main, steps: [[{name: s, template: l1}]]}")];
    for level in 1..=SIZE {
        let name = format!("s{level}");
        templates.push(leaf(&name, &format!("s{}", level - 1), &name));
        let steps = json!([
            [{"name": "own", "template": name}],
            [{"name": "next", "template": format!("l{}", level + 1)}],
        ]);
        templates.push(json!({"name": format!("l{level}"), "steps": steps}));
    }
    let copy = attempt("{}", &[workflow(templates)]).unwrap();
    assert_eq!(moved_readers(&copy), SIZE - 1);
}

#[test]
fn a_key_that_fans_out_at_every_level_counts_as_unknown() {
    let mut templates = vec![
        yaml("{name: main, steps: [[{name: w, template: l0}], [{name: r, template: read}]]}"),
        leaf("read", "out/x", "other"),
        leaf("l8", "in", "out/{{inputs.parameters.p}}"),
    ];
    for level in 0..8 {
        let step = |number| {
            let value = format!("{{{{inputs.parameters.p}}}}/{number}");
            let arguments = json!({"parameters": [{"name": "p", "value": value}]});
            json!({"template": format!("l{}", level + 1), "arguments": arguments})
        };
        let steps: Vec<Value> = (0..60).map(step).collect();
        templates.push(json!({"name": format!("l{level}"), "steps": [steps]}));
    }
    let copy = attempt("{}", &[workflow(templates)]).unwrap();
    assert_eq!(reasons(&copy), ["OutputsMoved", "InputNotMoved"]);
}

#[test]
fn a_value_that_was_filled_in_is_not_filled_in_again() {
    let swapping = "
name: swap
steps:
  - - name: s
      template: write
      arguments:
        parameters: [{name: a, value: '{{inputs.parameters.b}}'}, {name: b, value: '{{inputs.parameters.a}}'}]";
    let main = "
name: main
steps:
  - [{name: w, template: swap, arguments: {parameters: [{name: a, value: x}, {name: b, value: z}]}}]
  - [{name: r, template: read}]";
    for (read, expected) in [("z/x", 1), ("x/x", 0)] {
        let written = "{{inputs.parameters.a}}/{{inputs.parameters.b}}";
        let templates = vec![
            yaml(main),
            yaml(swapping),
            leaf("write", "in", written),
            leaf("read", read, "other"),
        ];
        let copy = attempt("{}", &[workflow(templates)]).unwrap();
        assert_eq!(moved_readers(&copy), expected, "{read}");
    }
}

#[test]
fn too_much_work_is_refused() {
    // Each key may be any of the others.
    let entangled = |count| {
        chain(count, |name, number| {
            let key = format!("{}/{number}", "{{item}}".repeat(50));
            leaf(name, &key, &key)
        })
    };
    assert_eq!(attempt("{}", &[entangled(100)]).err(), None);
    let refusal = attempt("{}", &[entangled(1000)]).unwrap_err().to_string();
    assert!(refusal.contains("million steps of work"), "{refusal}");
}

#[test]
fn a_copy_that_would_be_huge_is_refused() {
    let with_default_command = |bytes| {
        let mut workflow = chain(500, |name, _| json!({"name": name, "container": {}}));
        let defaults = json!({"container": {"command": ["x".repeat(bytes)]}});
        workflow["spec"]["templateDefaults"] = defaults;
        attempt("breakpoints: [{when: After}]", &[workflow])
    };
    assert_eq!(with_default_command(1000).err(), None);
    let refusal = with_default_command(1 << 20).unwrap_err().to_string();
    assert!(refusal.contains("192 MiB of memory"), "{refusal}");
}

#[test]
fn a_long_value_that_would_be_written_in_many_times_is_refused() {
    for tag in [
        "{{workflow.annotations.helm.sh/a}}",
        "{{=workflow.annotations['helm.sh/a']}}",
    ] {
        let with_uses = |count| {
            let main = json!({"name": "main", "container": {"args": [tag.repeat(count)]}});
            let mut workflow = workflow(vec![main]);
            workflow["metadata"] = json!({"annotations": {"helm.sh/a": "x".repeat(200_000)}});
            attempt("{}", &[workflow])
        };
        assert_eq!(with_uses(2).err(), None);
        let refusal = with_uses(1000).unwrap_err().to_string();
        assert!(refusal.contains("192 MiB of memory"), "{refusal}");
    }
}

#[test]
fn a_patch_whose_aliases_multiply_counts_as_unreadable() {
    let with_levels = |levels: usize| {
        let mut patch = "a0: &a0 [livenessProbe]\n".to_owned();
        for level in 1..=levels {
            let aliases = format!("*a{},", level - 1).repeat(5);
            patch += &format!("a{level}: &a{level} [{aliases}]\n");
        }
        let main = json!({"name": "main", "container": {"command": ["x"]}, "podSpecPatch": patch});
        let copy = attempt("breakpoints: [{when: After}]", &[workflow(vec![main])]).unwrap();
        reasons(&copy).contains(&"ProbeInPatch")
    };
    assert!(!with_levels(1));
    assert!(with_levels(5));
}

#[test]
fn the_memory_of_small_objects_counts_each_time_that_they_are_held() {
    let with_items = |count| {
        let step =
            json!({"name": "s", "template": "main", "withItems": vec![json!({"a": 1}); count]});
        attempt(
            "{}",
            &[workflow(vec![json!({"name": "main", "steps": [[step]]})])],
        )
    };
    assert_eq!(with_items(10_000).err(), None);
    let refusal = with_items(60_000).unwrap_err().to_string();
    assert!(refusal.contains("192 MiB of memory"), "{refusal}");
}
