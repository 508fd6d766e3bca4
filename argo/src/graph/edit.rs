//! Changing the graph's shape. Each edit changes the JSON and the indexes together.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stepshell_crds::TemplateOwner;

use super::parts::{CallId, Caller, Section, Target, TemplateId};
use super::template_graph::TemplateGraph;
use crate::json::Json;
use crate::{names, variables};

/// Leaves room for a number within the 128 characters that Argo allows a template's name.
const MAX_NAME_STEM_LENGTH: usize = 120;

impl TemplateGraph {
    /// Appends a template to the spec's list. If the name is taken, it gets a number: `name-2`.
    pub fn add_template(&mut self, wanted_name: &str, mut template: Value) -> TemplateId {
        template.set(&["name"], self.free_name(wanted_name));
        self.parse_named_template(template)
    }

    fn free_name(&mut self, wanted: &str) -> String {
        let stem = names::shorten(wanted, MAX_NAME_STEM_LENGTH);
        let mut name = wanted.to_owned();
        while self.template_named(&name).is_some() {
            let number = self.last_number.entry(stem.to_string()).or_insert(1);
            *number += 1;
            name = format!("{stem}-{number}");
        }
        name
    }

    /// Removes every named template that is not among these.
    pub fn retain_templates(&mut self, kept: &BTreeSet<TemplateId>) {
        let mut removed = self.named.clone();
        removed.retain(|template| !kept.contains(template));
        for template in self.with_inline_templates(&removed) {
            for call in std::mem::take(&mut self.templates[template.0].calls) {
                self.unindex_call(call);
            }
        }
        self.last_number.clear();
        self.named.retain(|template| kept.contains(template));
        self.template_by_name
            .retain(|_, template| kept.contains(template));
    }

    /// Makes a call by name or by reference run this named template.
    pub fn redirect(&mut self, call: CallId, template: TemplateId) {
        let name = self.body(template)["name"].clone();
        let name_field = self.name_field(call);
        let can_reference = self.call(call).can_reference();
        let site = self.call_site_mut(call);
        if can_reference {
            site.remove("templateRef");
        }
        site.set(&[name_field], name);
        self.reread_target(call);
    }

    pub fn set_entrypoint(&mut self, template: TemplateId) {
        let mut calls = self.workflow_calls.iter().copied();
        if let Some(entrypoint) = calls.find(|call| !self.call(*call).is_handler()) {
            self.redirect(entrypoint, template);
        }
    }

    /// Turns a call by name into a `templateRef` to that name in another object.
    pub fn look_up_in(&mut self, call: CallId, owner: &TemplateOwner) {
        if !self.call(call).can_reference() {
            return;
        }
        let site = self.call_site_mut(call);
        if let Some(name) = site.remove("template") {
            let reference =
                json!({"name": owner.name, "template": name, "clusterScope": owner.cluster_scope});
            site.set(&["templateRef"], reference);
            self.reread_target(call);
        }
    }

    /// Turns a step's main call by name into a call of this template, written inline.
    pub fn write_inline(&mut self, call: CallId, template: Value) {
        if let Caller::Step(step) = self.call(call).caller {
            self.call_site_mut(call).remove("template");
            self.parse_inline_template(call, step, template);
        }
    }

    /// Removes every exit handler and hook, of the workflow and of each step.
    pub fn remove_handlers(&mut self) {
        let step_bodies = self.steps.iter_mut().map(|step| &mut step.body);
        for caller_body in step_bodies.chain([&mut self.spec]) {
            caller_body.remove("onExit");
            caller_body.remove("hooks");
        }
        let is_main = |call: &CallId| !self.calls[call.0].is_handler();
        self.workflow_calls.retain(is_main);
        for template in &mut self.templates {
            template.calls.retain(is_main);
        }
        for calls in self.calls_by_name.values_mut() {
            calls.retain(is_main);
        }
    }

    /// Writes a variable's value into a template, its steps and its inline templates.
    ///
    /// A call whose name was computed from the variable then names its template outright.
    pub fn pin_variable(&mut self, outermost: TemplateId, variable: &str, value: &str) {
        for template in self.with_inline_templates(&[outermost]) {
            variables::pin(self.body_mut(template), variable, value);
            for step in self.steps(template).to_vec() {
                variables::pin(&mut self.steps[step.0].body, variable, value);
            }
            for call in self.calls(Section::Template(template)).to_vec() {
                if self.call(call).target == Target::Computed {
                    self.reread_target(call);
                }
            }
        }
    }

    fn reread_target(&mut self, call: CallId) {
        if let Some(target) = Target::read(self.call_site(call), self.name_field(call)) {
            self.set_target(call, target);
        }
    }

    fn name_field(&self, call: CallId) -> &'static str {
        let call = self.call(call);
        call.kind.name_field(call.caller)
    }
}
