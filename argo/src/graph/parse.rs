//! Taking a spec apart into a graph, and putting it together again.

use serde_json::Value;

use super::parts::{
    Call, CallId, CallKind, Caller, Step, StepId, StepPosition, Target, Template, TemplateId,
};
use super::template_graph::TemplateGraph;
use crate::json::Json;

impl TemplateGraph {
    /// Any JSON will do: what has the wrong shape is kept, and makes no calls.
    pub fn parse(mut spec: Value) -> Self {
        let bodies = match spec.get_mut("templates") {
            Some(Value::Array(bodies)) => std::mem::take(bodies),
            _ => Vec::new(),
        };
        let mut graph = Self {
            spec,
            ..Self::default()
        };
        graph.workflow_calls = graph.parse_calls(Caller::Workflow);
        for body in bodies {
            graph.parse_named_template(body);
        }
        graph
    }

    pub fn into_spec(mut self) -> Value {
        if !self.named.is_empty() {
            let templates = self.templates_json();
            self.spec.set(&["templates"], templates);
        }
        self.spec
    }

    /// The spec's list of templates, as Argo would read it.
    pub fn templates_json(&self) -> Value {
        self.named.iter().map(|id| self.to_json(*id)).collect()
    }

    /// A whole template, with its steps and their inline templates.
    pub fn to_json(&self, template: TemplateId) -> Value {
        let mut whole = self.body(template).clone();
        for id in self.steps(template) {
            let step = self.step(*id);
            let mut step_json = step.body.clone();
            if let Some(inline) = step.inline {
                step_json.set(&["inline"], self.to_json(inline));
            }
            if let Some(place) = step.position.find_in(&mut whole) {
                *place = step_json;
            }
        }
        whole
    }

    pub(super) fn parse_named_template(&mut self, body: Value) -> TemplateId {
        let name = body.text("/name").map(str::to_owned);
        let id = self.parse_template(body, None);
        self.named.push(id);
        if let Some(name) = name {
            self.template_by_name.entry(name).or_insert(id);
        }
        id
    }

    fn parse_template(&mut self, body: Value, written_in: Option<CallId>) -> TemplateId {
        let id = TemplateId(self.templates.len());
        let positions = StepPosition::all_in(&body);
        self.templates.push(Template {
            body,
            written_in,
            steps: Vec::new(),
            calls: Vec::new(),
        });
        for position in positions {
            self.parse_step(id, position);
        }
        id
    }

    fn parse_step(&mut self, template: TemplateId, position: StepPosition) {
        let Some(body) = position.find_in(self.body_mut(template)).map(Value::take) else {
            return;
        };
        let id = StepId(self.steps.len());
        self.steps.push(Step {
            body,
            template,
            position,
            inline: None,
        });
        let calls = self.parse_calls(Caller::Step(id));
        self.templates[template.0].steps.push(id);
        self.templates[template.0].calls.extend(calls);
    }

    fn parse_calls(&mut self, caller: Caller) -> Vec<CallId> {
        let kinds = CallKind::all_in(self.caller_body(caller));
        kinds
            .into_iter()
            .filter_map(|kind| self.parse_call(caller, kind))
            .collect()
    }

    fn parse_call(&mut self, caller: Caller, kind: CallKind) -> Option<CallId> {
        if kind == CallKind::Main
            && let Caller::Step(step) = caller
            && self.step(step).body["inline"].is_object()
        {
            let inline = self.steps[step.0].body.remove("inline")?;
            // The template must know its call, so the call comes first and is aimed afterwards.
            let call = self.add_call(caller, kind, Target::Computed);
            self.parse_inline_template(call, step, inline);
            return Some(call);
        }
        let site = kind.site(self.caller_body(caller));
        let target = Target::read(site, kind.name_field(caller))?;
        Some(self.add_call(caller, kind, target))
    }

    pub(super) fn parse_inline_template(&mut self, call: CallId, step: StepId, body: Value) {
        let inline = self.parse_template(body, Some(call));
        self.steps[step.0].inline = Some(inline);
        self.set_target(call, Target::Inline(inline));
    }

    fn add_call(&mut self, caller: Caller, kind: CallKind, target: Target) -> CallId {
        let id = CallId(self.calls.len());
        self.calls.push(Call {
            caller,
            kind,
            target,
        });
        self.index_call(id);
        id
    }

    pub(super) fn set_target(&mut self, call: CallId, target: Target) {
        self.unindex_call(call);
        self.calls[call.0].target = target;
        self.index_call(call);
    }

    fn index_call(&mut self, call: CallId) {
        if let Target::Named(name) = &self.calls[call.0].target {
            let calls = self.calls_by_name.entry(name.clone()).or_default();
            calls.insert(call);
        }
    }

    pub(super) fn unindex_call(&mut self, call: CallId) {
        if let Target::Named(name) = &self.calls[call.0].target
            && let Some(calls) = self.calls_by_name.get_mut(name)
        {
            calls.remove(&call);
        }
    }
}
