//! What can run from where. Each question costs no more than the part of the graph that it visits.

use std::collections::BTreeSet;

use super::parts::{CallId, Section, Target, TemplateId};
use super::template_graph::TemplateGraph;

/// The templates that can run from some start.
#[derive(Debug, Default)]
pub(crate) struct Reach {
    /// The start included.
    pub templates: BTreeSet<TemplateId>,
    /// Whether a call on the way is computed at run time, or goes to another object.
    pub meets_unknown_call: bool,
}

impl Reach {
    /// Whether a template could run: it is reached, or an unknown call might name it.
    pub fn may_run(&self, template: TemplateId) -> bool {
        self.meets_unknown_call || self.templates.contains(&template)
    }
}

impl TemplateGraph {
    /// What can run from a template, or from the workflow's entrypoint and handlers.
    pub fn reach(&self, start: Section) -> Reach {
        self.walk_down(start, None)
    }

    /// What the workflow can run without going into one template.
    pub fn reach_avoiding(&self, avoided: TemplateId) -> Reach {
        self.walk_down(Section::Workflow, Some(avoided))
    }

    fn walk_down(&self, start: Section, avoided: Option<TemplateId>) -> Reach {
        let mut reach = Reach::default();
        if let Section::Template(template) = start {
            reach.templates.insert(template);
        }
        let mut pending = self.calls(start).to_vec();
        while let Some(call) = pending.pop() {
            if let Target::Computed | Target::Referenced(_) = self.call(call).target {
                reach.meets_unknown_call = true;
            }
            if let Some(callee) = self.callee(call)
                && Some(callee) != avoided
                && reach.templates.insert(callee)
            {
                pending.extend(self.calls(Section::Template(callee)));
            }
        }
        reach
    }

    /// These templates, and every template from which one of them can be reached.
    pub fn leading_to(&self, ends: impl IntoIterator<Item = TemplateId>) -> BTreeSet<TemplateId> {
        let mut found = BTreeSet::new();
        let mut pending: Vec<TemplateId> = ends.into_iter().collect();
        while let Some(template) = pending.pop() {
            if !found.insert(template) {
                continue;
            }
            for call in self.callers(template) {
                if let Section::Template(caller) = self.calling_section(call) {
                    pending.push(caller);
                }
            }
        }
        found
    }

    /// The templates that this run can come to: all of them, if it makes an unknown call.
    pub fn live_templates(&self) -> Vec<TemplateId> {
        let whole_run = self.reach(Section::Workflow);
        let mut templates = self.templates();
        templates.retain(|template| whole_run.may_run(*template));
        templates
    }

    /// The calls that this run can make.
    pub fn live_calls(&self) -> BTreeSet<CallId> {
        let mut calls = BTreeSet::new();
        calls.extend(self.calls(Section::Workflow));
        for template in self.live_templates() {
            calls.extend(self.calls(Section::Template(template)));
        }
        calls
    }
}
