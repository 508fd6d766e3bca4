//! Whether a writer can have finished before a reader starts.
//!
//! A reader that comes first, as in reading a file and then replacing it, must go on reading the
//! original's. One comes before the other if some section makes a call that leads to the writer
//! before it makes one that leads to the reader.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::artifacts::{KeyedArtifact, Role};
use crate::graph::{CallId, CallKind, Caller, Section, StepId, StepPosition, TemplateGraph};
use crate::json::Json;

pub(super) struct RunOrder<'a> {
    graph: &'a TemplateGraph,
    live_calls: &'a BTreeSet<CallId>,
    /// For each task of a DAG, the tasks that it depends on directly.
    dependencies: HashMap<StepId, Vec<StepId>>,
}

impl<'a> RunOrder<'a> {
    pub fn new(graph: &'a TemplateGraph, live_calls: &'a BTreeSet<CallId>) -> Self {
        Self {
            graph,
            live_calls,
            dependencies: direct_dependencies(graph),
        }
    }

    /// Whether one of the writers can have finished before the reader starts.
    pub fn any_may_precede(&self, writers: &[&KeyedArtifact], reader: &KeyedArtifact) -> bool {
        let writer_sections: Vec<Section> = writers.iter().map(|writer| writer.section).collect();
        let writing = self.by_section(self.calls_leading_to(&writer_sections));
        let mut reading = self.calls_leading_to(&[reader.section]);
        if let Role::Argument(call, _) = reader.role {
            // A step that its own `onExit` calls again does not count as coming after itself.
            reading.retain(|other| !self.is_exit_handler_of(*other, call));
            reading.push(call);
        }
        for (section, later) in self.by_section(reading) {
            if let Some(earlier) = writing.get(&section)
                && self.any_comes_before(earlier, &later)
            {
                return true;
            }
        }
        false
    }

    /// The live calls that run one of these sections, directly or further down.
    fn calls_leading_to(&self, sections: &[Section]) -> Vec<CallId> {
        let mut templates = Vec::new();
        for section in sections {
            match section {
                Section::Template(template) => templates.push(*template),
                Section::Defaults => templates.extend(self.graph.templates()),
                Section::Workflow => {}
            }
        }
        self.graph
            .leading_to(templates)
            .into_iter()
            .flat_map(|template| self.graph.callers(template))
            .filter(|call| self.live_calls.contains(call))
            .collect()
    }

    fn is_exit_handler_of(&self, handler: CallId, main: CallId) -> bool {
        let handler = self.graph.call(handler);
        let main = self.graph.call(main);
        handler.kind == CallKind::ExitHandler && !main.is_handler() && handler.caller == main.caller
    }

    fn by_section(&self, calls: Vec<CallId>) -> BTreeMap<Section, Vec<CallId>> {
        let mut by_section: BTreeMap<Section, Vec<CallId>> = BTreeMap::new();
        for call in calls {
            let section = self.graph.calling_section(call);
            by_section.entry(section).or_default().push(call);
        }
        by_section
    }

    /// Whether one of the `earlier` calls comes before one of the `later`, all in one section.
    fn any_comes_before(&self, earlier: &[CallId], later: &[CallId]) -> bool {
        let earlier_steps = self.calling_steps(earlier);
        let later_steps = self.calling_steps(later);
        self.any_is_handled_by(earlier, later)
            || self.any_in_earlier_group(&earlier_steps, &later_steps)
            || self.any_is_dependency(&earlier_steps, &later_steps)
    }

    /// Whether a `later` call is an exit handler or a hook of the step, or the workflow, that makes
    /// an `earlier` main call. A hook's expression can wait for that call's end, so every hook counts.
    fn any_is_handled_by(&self, earlier: &[CallId], later: &[CallId]) -> bool {
        let mut earlier_callers: HashSet<Caller> = HashSet::new();
        for id in earlier {
            let call = self.graph.call(*id);
            if !call.is_handler() {
                earlier_callers.insert(call.caller);
            }
        }
        later.iter().any(|id| {
            let call = self.graph.call(*id);
            call.is_handler() && earlier_callers.contains(&call.caller)
        })
    }

    fn any_in_earlier_group(&self, earlier: &BTreeSet<StepId>, later: &BTreeSet<StepId>) -> bool {
        let group = |step: &StepId| match self.graph.step(*step).position {
            StepPosition::InGroup { group, .. } => Some(group),
            StepPosition::Task { .. } => None,
        };
        let first_of_earlier = earlier.iter().filter_map(group).min();
        let last_of_later = later.iter().filter_map(group).max();
        match (first_of_earlier, last_of_later) {
            (Some(first), Some(last)) => first < last,
            _ => false,
        }
    }

    /// Whether a `later` task depends on an `earlier` one, at any distance.
    fn any_is_dependency(&self, earlier: &BTreeSet<StepId>, later: &BTreeSet<StepId>) -> bool {
        let mut seen = HashSet::new();
        let mut pending: Vec<StepId> = later.iter().copied().collect();
        while let Some(task) = pending.pop() {
            for dependency in self.dependencies.get(&task).into_iter().flatten() {
                if earlier.contains(dependency) {
                    return true;
                }
                if seen.insert(*dependency) {
                    pending.push(*dependency);
                }
            }
        }
        false
    }

    fn calling_steps(&self, calls: &[CallId]) -> BTreeSet<StepId> {
        let step = |call: &CallId| match self.graph.call(*call).caller {
            Caller::Step(step) => Some(step),
            Caller::Workflow => None,
        };
        calls.iter().filter_map(step).collect()
    }
}

fn direct_dependencies(graph: &TemplateGraph) -> HashMap<StepId, Vec<StepId>> {
    let mut dependencies = HashMap::new();
    for template in graph.templates() {
        let mut tasks = graph.steps(template).to_vec();
        tasks.retain(|step| matches!(graph.step(*step).position, StepPosition::Task { .. }));
        let mut by_name = HashMap::new();
        for task in &tasks {
            if let Some(name) = graph.step(*task).body.text("/name") {
                by_name.insert(name, *task);
            }
        }
        for task in tasks {
            let names = dependency_names(&graph.step(task).body);
            let found = names.iter().filter_map(|name| by_name.get(name).copied());
            dependencies.insert(task, found.collect());
        }
    }
    dependencies
}

/// The names in a task's `dependencies`, and in its `depends`, such as `a && (b.Failed || !c)`.
fn dependency_names(task: &Value) -> Vec<&str> {
    let listed = task.items("/dependencies").iter().filter_map(Value::as_str);
    let expression = task.text("/depends").unwrap_or_default();
    let in_expression = expression
        .split(|c: char| c.is_whitespace() || "()!&|".contains(c))
        .filter_map(|term| term.split('.').next());
    listed.chain(in_expression).collect()
}
