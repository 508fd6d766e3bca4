//! Any text may stand where Argo's variables are read.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::*;

/// Each `TEXT` is in a place where some pass reads or pins variables.
const WORKFLOW: &str = "
metadata: {name: w, labels: {a.io/b: TEXT}, annotations: {note: TEXT}}
spec:
  entrypoint: main
  arguments: {parameters: [{name: p, value: TEXT}]}
  templates:
    - name: main
      steps:
        - [{name: a, template: leaf, arguments: {parameters: [{name: p, value: TEXT}]}}]
        - [{name: b, template: leaf, when: TEXT}]
    - name: leaf
      retryStrategy: {limit: 1}
      podSpecPatch: TEXT
      inputs: {parameters: [{name: p, default: TEXT}], artifacts: [{name: i, s3: {key: TEXT}}]}
      outputs: {artifacts: [{name: o, s3: {key: TEXT}}]}
      container: {command: [x], args: [TEXT]}
status:
  nodes:
    w: {id: w, name: w, displayName: w, type: Steps, templateName: main, children: [a]}
    a: {id: a, name: 'w[0].a', displayName: a, type: Pod, templateName: leaf, boundaryID: w, inputs: {parameters: [{name: p, value: TEXT}]}}
";

const FRAGMENTS: [&str; 14] = [
    "{{",
    "}}",
    "{{=",
    "'",
    "\"",
    "é",
    "/",
    "retries",
    "{{item}}",
    "{{ retries }}",
    "{{inputs.parameters.p}}",
    "{{workflow.parameters.p}}",
    "{{workflow.annotations.note}}",
    "{{=workflow.labels['a.io/b'] + inputs.parameters[\"p\"]}}",
];

/// Arbitrary bytes, or tags and parts of tags with some bytes changed.
fn text() -> impl Strategy<Value = String> {
    let fragments = vec(select(&FRAGMENTS[..]), 1..8);
    let damage = vec(any::<(Index, u8)>(), 0..3);
    let damaged = (fragments, damage).prop_map(|(fragments, damage)| {
        let mut bytes = fragments.concat().into_bytes();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        bytes
    });
    prop_oneof![1 => any::<Vec<u8>>(), 4 => damaged]
        .prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn workflow_with(texts: &[String]) -> Value {
    let skeleton = yaml(WORKFLOW).to_string();
    let mut parts = skeleton.split("\"TEXT\"");
    let mut json = parts.next().unwrap().to_owned();
    for (part, text) in parts.zip(texts.iter().cycle()) {
        json += &json!(text).to_string();
        json += part;
    }
    serde_json::from_str(&json).unwrap()
}

const RUNS: [&str; 2] = [
    "breakpoints: [{when: After}]",
    "{onlyNode: a, breakpoints: [{when: Before}]}",
];

#[test]
fn the_workflow_is_copied_when_its_texts_are_plain() {
    for run in RUNS {
        let workflow = workflow_with(&["{}".to_owned()]);
        assert_eq!(attempt(run, &[workflow]).err(), None, "{run}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_gives_a_small_copy_or_a_refusal(texts in vec(text(), 1..12)) {
        let workflow = workflow_with(&texts);
        let size = workflow.to_string().len();
        for run in RUNS {
            match attempt(run, std::slice::from_ref(&workflow)) {
                Ok(copy) => prop_assert!(copy.workflow.to_string().len() < 64 * size),
                Err(failure) => prop_assert!(matches!(failure, Failure::Refused(_))),
            }
        }
    }
}
