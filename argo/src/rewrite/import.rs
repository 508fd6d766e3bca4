//! Copying referenced templates into the workflow, so that a breakpoint can be set on one of them
//! alone.
//!
//! An imported template may refer to others, so what is needed shows only bit by bit. An [`Import`]
//! names one missing template at a time, and goes on from there when it is given that template.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};
use stepshell_crds::TemplateOwner;

use super::messages::listing;
use super::refusal::Refusal;
use crate::graph::{
    CallId, Section, Target, TemplateGraph, TemplateId, TemplateReference, owner_key,
};
use crate::json::{Json, overlay};
use crate::labels;
use crate::object::ArgoObject;

/// A walk over every call, which replaces each `templateRef` that names its template outright.
pub(super) struct Import {
    /// The calls of the section at hand that are still to be looked at.
    calls: VecDeque<CallId>,
    /// The scope of the section at hand.
    scope: Scope,
    pending: Vec<PendingSection>,
    /// Each template is copied once, so recursion ends.
    imported: BTreeMap<TemplateReference, TemplateId>,
}

/// Where a section's plain `template:` calls are looked up: in the object that it was written in.
#[derive(Clone)]
enum Scope {
    Workflow,
    Owner(TemplateOwner),
}

struct PendingSection {
    section: Section,
    scope: Scope,
}

impl Import {
    pub fn start(graph: &TemplateGraph) -> Self {
        let own_template = |template: &TemplateId| PendingSection {
            section: Section::Template(*template),
            scope: Scope::Workflow,
        };
        Self {
            calls: graph.calls(Section::Workflow).iter().copied().collect(),
            scope: Scope::Workflow,
            pending: graph.named_templates().iter().map(own_template).collect(),
            imported: BTreeMap::new(),
        }
    }

    /// Redirects calls until one needs a template that has not been added. None: all are done.
    pub fn next_missing(&mut self, graph: &mut TemplateGraph) -> Option<TemplateReference> {
        loop {
            let call = self.next_call(graph)?;
            let Some(reference) = self.visit(graph, call) else {
                continue;
            };
            match self.imported.get(&reference) {
                Some(template) => graph.redirect(call, *template),
                None => {
                    self.calls.push_front(call);
                    return Some(reference);
                }
            }
        }
    }

    /// Adds the template that [`Self::next_missing`] asked for, with a note of where it came from.
    pub fn add(
        &mut self,
        graph: &mut TemplateGraph,
        reference: TemplateReference,
        mut template: Value,
    ) {
        let annotations = template.entry_at(&["metadata", "annotations"]);
        annotations.set(&[labels::TEMPLATE], reference.name.as_str());
        annotations.set(&[labels::TEMPLATE_OWNER], owner_key(&reference.owner));
        let added = graph.add_template(&reference.name, template);
        self.pending.push(PendingSection {
            section: Section::Template(added),
            scope: Scope::Owner(reference.owner.clone()),
        });
        self.imported.insert(reference, added);
    }

    fn next_call(&mut self, graph: &TemplateGraph) -> Option<CallId> {
        while self.calls.is_empty() {
            let next = self.pending.pop()?;
            self.calls.extend(graph.calls(next.section));
            self.scope = next.scope;
        }
        self.calls.pop_front()
    }

    /// Returns the template of another object that a call runs. Any other call is settled here.
    fn visit(&mut self, graph: &mut TemplateGraph, call: CallId) -> Option<TemplateReference> {
        match (graph.call(call).target.clone(), &self.scope) {
            (Target::Referenced(reference), _) => Some(reference),
            (Target::Named(name), Scope::Owner(owner)) => Some(TemplateReference {
                owner: owner.clone(),
                name,
            }),
            (Target::Inline(template), scope) => {
                self.pending.push(PendingSection {
                    section: Section::Template(template),
                    scope: scope.clone(),
                });
                None
            }
            // A computed name cannot be imported, so it goes on being looked up in its owner.
            (Target::Computed, Scope::Owner(owner)) => {
                graph.look_up_in(call, owner);
                None
            }
            (Target::Named(_) | Target::Computed, Scope::Workflow) => None,
        }
    }
}

/// Reads one template from the WorkflowTemplate or ClusterWorkflowTemplate that owns it.
pub(super) fn template_of(
    address: &ArgoObject,
    owner: &Value,
    name: &str,
) -> Result<Value, Refusal> {
    let spec = &owner["spec"];
    let Some(written) = spec.item_named("/templates", name) else {
        let known = listing(spec.names("/templates"));
        return Err(Refusal(format!(
            "{address} has no template {name}; it has: {known}"
        )));
    };
    // The controller gives a referenced template its owner's pod metadata.
    let mut template = match spec.get("podMetadata") {
        Some(metadata) => json!({"metadata": metadata}),
        None => Value::Null,
    };
    overlay(&mut template, written);
    Ok(template)
}
