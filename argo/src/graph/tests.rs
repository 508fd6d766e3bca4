use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use stepshell_crds::TemplateOwner;

use super::*;

const SPEC: &str = "
entrypoint: main
onExit: bye
unknown: kept
templates:
  - name: main
    dag:
      tasks:
        - {name: a, template: loop, hooks: {a/b: {template: bye}}, unknown: kept}
        - {name: b, inline: {steps: [[{name: deep, inline: {container: {}}}]]}}
  - {name: loop, steps: [[{name: again, template: loop}], [{name: work, template: leaf}]]}
  - {name: leaf, container: {}}
  - {name: bye, container: {}}
  - {name: unused, steps: [[{name: a, template: leaf}, {name: b, template: '{{which}}'}]]}
";

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn example() -> TemplateGraph {
    TemplateGraph::parse(yaml(SPEC))
}

fn id(graph: &TemplateGraph, name: &str) -> TemplateId {
    let mut templates = graph.templates().into_iter();
    templates
        .find(|template| graph.original_name(*template) == name)
        .unwrap()
}

fn names(graph: &TemplateGraph, templates: impl IntoIterator<Item = TemplateId>) -> Vec<&str> {
    let mut names: Vec<&str> = templates
        .into_iter()
        .map(|template| graph.original_name(template))
        .collect();
    names.sort();
    names
}

/// The name of the section that makes each call of a template.
fn callers(graph: &TemplateGraph, template: TemplateId) -> Vec<&str> {
    let caller = |call| match graph.calling_section(call) {
        Section::Template(template) => graph.original_name(template),
        _ => "workflow",
    };
    let mut callers: Vec<&str> = graph.callers(template).into_iter().map(caller).collect();
    callers.sort();
    callers
}

#[test]
fn a_spec_comes_back_as_it_was_whatever_its_shape() {
    for text in [
        SPEC,
        "{}",
        "templates: []",
        "templates: text",
        "templates: [1, {steps: [2, [3, {inline: 4, hooks: {a: 5}}]], dag: {tasks: {}}}]",
    ] {
        assert_eq!(TemplateGraph::parse(yaml(text)).into_spec(), yaml(text));
    }
}

#[test]
fn callers_are_steps_handlers_hooks_and_the_entrypoint() {
    let graph = example();
    let table: [(&str, &[&str]); 6] = [
        ("main", &["workflow"]),
        ("bye", &["main", "workflow"]),
        ("loop", &["loop", "main"]),
        ("leaf", &["loop", "unused"]),
        ("deep", &["b"]),
        ("unused", &[]),
    ];
    for (name, expected) in table {
        assert_eq!(callers(&graph, id(&graph, name)), expected, "{name}");
    }
}

#[test]
fn reach_follows_recursion_and_inline_templates_both_ways() {
    let graph = example();
    assert_eq!(
        names(&graph, graph.live_templates()),
        ["b", "bye", "deep", "leaf", "loop", "main"]
    );
    assert_eq!(
        names(&graph, graph.reach_avoiding(id(&graph, "loop")).templates),
        ["b", "bye", "deep", "main"]
    );
    assert_eq!(
        names(&graph, graph.leading_to([id(&graph, "leaf")])),
        ["leaf", "loop", "main", "unused"]
    );
}

#[test]
fn a_computed_call_makes_every_template_live_until_its_variable_is_pinned() {
    let mut graph = example();
    let unused = id(&graph, "unused");
    graph.set_entrypoint(unused);
    assert_eq!(graph.live_templates(), graph.templates());
    graph.pin_variable(unused, "which", "loop");
    assert_eq!(
        names(&graph, graph.live_templates()),
        ["bye", "leaf", "loop", "unused"]
    );
}

#[test]
fn an_added_template_gets_a_free_name_and_keeps_its_origin() {
    let mut graph = example();
    let imported = yaml(
        "
metadata: {annotations: {stepshell.io/template: leaf, stepshell.io/template-owner: cluster/lib}}
steps: [[{name: inner, inline: {}}]]",
    );
    let added = graph.add_template("leaf", imported);
    assert_eq!(graph.template_named("leaf-2"), Some(added));
    assert_eq!(graph.original_name(added), "leaf");
    let library = TemplateOwner {
        name: "lib".into(),
        cluster_scope: true,
    };
    assert_eq!(graph.imported_from(id(&graph, "inner")), Some(library));
    assert_eq!(graph.imported_from(id(&graph, "main")), None);
}

/// Makes one edit, chosen by `kind`, to the call and the named template at these indexes.
fn edit(graph: &mut TemplateGraph, kind: &str, call: Index, template: Index) {
    let template = *template.get(graph.named_templates());
    let mut calls = Vec::from_iter(graph.live_calls());
    calls.retain(|call| !matches!(graph.call(*call).target, Target::Inline(_)));
    let call = *call.get(&calls);
    match kind {
        "copy" => {
            graph.add_template("copy", graph.to_json(template));
        }
        "redirect" => graph.redirect(call, template),
        "inline" => {
            let is_by_name = matches!(graph.call(call).target, Target::Named(_));
            if is_by_name && graph.call(call).kind == CallKind::Main {
                graph.write_inline(call, graph.to_json(template));
            }
        }
        "reference" => {
            let owner = TemplateOwner {
                name: "lib".into(),
                cluster_scope: false,
            };
            graph.look_up_in(call, &owner);
        }
        "pin" => graph.pin_variable(template, "which", "copy"),
        "handlers" => graph.remove_handlers(),
        _ => graph.retain_templates(&BTreeSet::from_iter(graph.live_templates())),
    }
}

/// What the graph says of each template, without ids.
fn answers(graph: &TemplateGraph) -> Vec<Value> {
    let answer = |template| {
        let reach = graph.reach(Section::Template(template));
        json!({
            "callers": callers(graph, template),
            "calls": graph.calls(Section::Template(template)).len(),
            "reach": names(graph, reach.templates),
            "unknown": reach.meets_unknown_call,
        })
    };
    graph.templates().into_iter().map(answer).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn an_edited_graph_answers_as_its_spec_would_if_parsed_afresh(
        edits in prop::collection::vec(
            (
                select(&["copy", "redirect", "inline", "reference", "pin", "handlers", "retain"][..]),
                any::<Index>(),
                any::<Index>(),
            ),
            1..8,
        )
    ) {
        let mut graph = example();
        for (kind, call, template) in edits {
            edit(&mut graph, kind, call, template);
        }
        let edited = answers(&graph);
        prop_assert_eq!(edited, answers(&TemplateGraph::parse(graph.into_spec())));
    }
}
