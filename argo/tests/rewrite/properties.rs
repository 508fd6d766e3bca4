use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::*;

const NAMES: [&str; 5] = ["t0", "t1", "t2", "t3", "t4"];
const LEAVES: [&str; 5] = [
    "container: {image: i, command: [run], args: [a], env: [{name: A, value: b}], future: 1}",
    "container: {image: i, livenessProbe: {exec: {}}}",
    "script: {image: i, command: [sh], source: s}",
    "containerSet: {retryStrategy: {retries: '2'}, containers: [{name: a, command: [x]}, {name: b, command: [y]}]}",
    "suspend: {}",
];
const EXTRAS: [&str; 7] = [
    "timeout: 10s",
    "retryStrategy: {limit: 2, backoff: {maxDuration: 1m}}",
    "memoize: {key: k}",
    "outputs: {artifacts: [{name: o, s3: {key: fixed}}]}",
    "inputs: {artifacts: [{name: i, s3: {key: fixed}}]}",
    "metadata: {labels: {a: b}}",
    "unknown: {kept: [1, {}]}",
];

fn any_template() -> impl Strategy<Value = Value> {
    let leaf = (select(&LEAVES[..]), subsequence(&EXTRAS[..], 0..4))
        .prop_map(|(kind, extras)| yaml(&[&[kind], &extras[..]].concat().join("\n")));
    let step = prop_oneof![3 => select(&NAMES[..]).prop_map(|name| json!({"name": "s", "template": name})), 1 => leaf.clone().prop_map(|inline| json!({"name": "s", "inline": inline}))];
    let hook = prop::option::weighted(0.2, select(&NAMES[..]));
    let step = (step, hook).prop_map(|(mut step, hook)| {
        if let Some(name) = hook {
            step["hooks"] = json!({"exit": {"template": name}});
        }
        step
    });
    let chain = |mut tasks: Vec<Value>| {
        for (index, task) in tasks.iter_mut().enumerate().skip(1) {
            task["name"] = json!("s".repeat(index + 1));
            task["depends"] = json!("s".repeat(index));
        }
        json!({"dag": {"tasks": tasks}})
    };
    prop_oneof![
        2 => leaf,
        1 => prop::collection::vec(prop::collection::vec(step.clone(), 1..3), 1..3).prop_map(|steps| json!({"steps": steps})),
        1 => prop::collection::vec(step, 1..4).prop_map(chain),
    ]
}

fn any_workflow() -> impl Strategy<Value = Value> {
    prop::collection::vec(any_template(), NAMES.len()).prop_map(|mut templates| {
        for (template, name) in templates.iter_mut().zip(NAMES) {
            template["name"] = json!(name);
        }
        json!({"spec": {"entrypoint": "t0", "templates": templates, "unknown": true}})
    })
}

/// The paths at which two values differ.
fn differences(old: &Value, new: &Value, path: &str) -> Vec<String> {
    let keys = |value: &Value| match value {
        Value::Object(fields) => Vec::from_iter(fields.keys().cloned()),
        Value::Array(items) => Vec::from_iter((0..items.len()).map(|index| index.to_string())),
        _ => Vec::new(),
    };
    let child = |value: &Value, key: &str| {
        value
            .get(key)
            .or_else(|| value.get(key.parse::<usize>().ok()?))
            .cloned()
            .unwrap_or_default()
    };
    let all = std::collections::BTreeSet::from_iter([keys(old), keys(new)].concat());
    if all.is_empty() && old != new {
        return vec![path.to_owned()];
    }
    all.iter()
        .flat_map(|key| differences(&child(old, key), &child(new, key), &format!("{path}/{key}")))
        .collect()
}

proptest! {
    #[test]
    fn rewriting_twice_changes_nothing_more(workflow in any_workflow(), when in select(&["Before", "After", "OnFailure"][..]), chosen in subsequence(&NAMES[..], 0..2)) {
        let run = json!({"breakpoints": [{"when": when, "templates": Vec::from_iter(chosen.iter().map(|name| json!({"name": name})))}]}).to_string();
        let once = attempt(&run, &[workflow]);
        prop_assume!(once.is_ok());
        let once = once.unwrap().workflow;
        let twice = attempt(&run, std::slice::from_ref(&once)).unwrap().workflow;
        prop_assert_eq!(differences(&once, &twice, ""), [""; 0]);
    }

    #[test]
    fn a_copy_of_a_wrapped_copy_is_a_copy_of_the_original(workflow in any_workflow()) {
        let wrapped = attempt("breakpoints: [{when: Before}]", std::slice::from_ref(&workflow));
        prop_assume!(wrapped.is_ok());
        let plain = |source: Value| attempt("{agent: false, breakpoints: [{when: After}]}", &[source]).unwrap().workflow;
        prop_assert_eq!(differences(&plain(workflow), &plain(wrapped.unwrap().workflow), ""), [""; 0]);
    }

    #[test]
    fn only_the_intended_fields_differ(workflow in any_workflow()) {
        const INTENDED: [&str; 14] = [
            "/podSpecPatch", "/annotations/karpenter.sh/", "/annotations/cluster-autoscaler.kubernetes.io/",
            "/artifactGC/",
            "/activeDeadlineSeconds", "/podGC/", "/ttlStrategy/", "/timeout", "/backoff/maxDuration", "/livenessProbe/failureThreshold",
            "/memoize/", "/s3/key", "/metadata/annotations/stepshell.io/", "/env/",
        ];
        let copy = attempt("{agent: false, breakpoints: [{when: OnFailure}]}", std::slice::from_ref(&workflow));
        prop_assume!(copy.is_ok());
        let changed = differences(&workflow["spec"], &copy.unwrap().workflow["spec"], "");
        prop_assert!(changed.iter().any(|path| path.contains("/env/")));
        for path in changed {
            let keeps_users_variable = !path.contains("/env/") || workflow["spec"].pointer(&path).is_none();
            prop_assert!(INTENDED.iter().any(|field| path.contains(field)) && keeps_users_variable, "{}", path);
        }
    }
}
