//! Whether one step can have finished before another starts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Place;
use crate::json::Json;
use crate::rewrite::calls::{self, Call, ROOT};

/// A reader that comes first, as in reading a file and then replacing it, must go on reading the original's.
pub(super) fn may_precede(spec: &Value, writer: &Place, reader: &Place) -> bool {
    let runs = |call: &Call, template: &str| {
        call.callee(spec).is_some_and(|callee| {
            template == "/templateDefaults"
                || calls::reach(spec, &callee, None)
                    .templates
                    .contains(template)
        })
    };
    let reads = |call: &Call| match &reader.step {
        Some(step) if *step == call.pointer => call.field != "onExit",
        _ => runs(call, &reader.template),
    };
    calls::live_sites(spec)
        .into_iter()
        .map(|site| site.pointer)
        .chain([ROOT.to_owned()])
        .any(|caller| {
            let all = calls::calls_of(spec, &caller);
            let writing: Vec<&Call> = all
                .iter()
                .filter(|call| runs(call, &writer.template))
                .collect();
            all.iter()
                .filter(|later| !writing.is_empty() && reads(later))
                .any(|later| {
                    let ancestors = ancestors(spec.at(&caller), spec.at(step_of(later)));
                    writing
                        .iter()
                        .any(|earlier| is_before(spec, &caller, earlier, later, &ancestors))
                })
        })
}

fn step_of(call: &Call) -> &str {
    call.pointer.split("/hooks/").next().unwrap_or_default()
}

/// `ancestors` are those of `later`.
fn is_before(
    spec: &Value,
    caller: &str,
    earlier: &Call,
    later: &Call,
    ancestors: &BTreeSet<&str>,
) -> bool {
    let (first, second) = (step_of(earlier), step_of(later));
    if first == second {
        return later.is_handler() && !earlier.is_handler();
    }
    let group = |step: &str| {
        step.strip_prefix(caller)?
            .strip_prefix("/steps/")?
            .split('/')
            .next()?
            .parse::<usize>()
            .ok()
    };
    match (group(first), group(second)) {
        (Some(first), Some(second)) => first < second,
        _ => ancestors.contains(spec.at(first).text("/name").unwrap_or_default()),
    }
}

/// The names of the tasks that a task depends on, at any distance.
fn ancestors<'a>(dag: &'a Value, task: &'a Value) -> BTreeSet<&'a str> {
    let by_name = BTreeMap::from_iter(
        dag.items("/dag/tasks")
            .iter()
            .filter_map(|task| Some((task.text("/name")?, task))),
    );
    let (mut found, mut pending) = (BTreeSet::new(), vec![task]);
    while let Some(task) = pending.pop() {
        let terms = task
            .text("/depends")
            .unwrap_or_default()
            .split(|c: char| c.is_whitespace() || "()!&|".contains(c));
        let names = terms
            .filter_map(|term| term.split('.').next())
            .chain(task.items("/dependencies").iter().filter_map(Value::as_str));
        for name in names.filter(|name| found.insert(*name)) {
            pending.extend(by_name.get(name));
        }
    }
    found
}
