//! Copying referenced templates into the workflow, so that a breakpoint can be set on one of them alone.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stepshell_crds::TemplateOwner;

use super::calls::{self, Call, ROOT, Target};
use super::source::{Source, require};
use super::{Objects, Stop, Warnings, listing};
use crate::json::{Json, overlay};
use crate::{ArgoObject, labels};

/// Replaces every `templateRef` that names its template outright. Each template is copied once, so recursion ends.
pub(super) fn referenced_templates(
    spec: &mut Value,
    source: &Source,
    objects: &Objects,
    warnings: &mut Warnings,
) -> Result<(), Stop> {
    let mut local_names: BTreeMap<(TemplateOwner, String), String> = BTreeMap::new();
    let own = (0..spec.items("/templates").len()).map(|index| format!("/templates/{index}"));
    // Each template with its scope: the object in which its plain `template:` calls are looked up.
    let mut pending: Vec<(String, Option<TemplateOwner>)> = own
        .chain([ROOT.to_owned()])
        .map(|pointer| (pointer, None))
        .collect();
    while let Some((template, scope)) = pending.pop() {
        for call in calls::calls_of(spec, &template) {
            let wanted = match (call.target(spec), &scope) {
                (Some(Target::Referenced(owner, name)), _) => (owner, name),
                (Some(Target::Local(name)), Some(owner)) => (owner.clone(), name),
                (Some(Target::Inline(pointer)), _) => {
                    pending.push((pointer, scope.clone()));
                    continue;
                }
                (Some(Target::Computed), Some(owner)) => {
                    keep_in_scope(spec, &call, owner);
                    continue;
                }
                _ => continue,
            };
            if !local_names.contains_key(&wanted) {
                let (owner, name) = &wanted;
                let local_name = calls::free_name(spec, name);
                let template = look_up(owner, name, source, objects, warnings)?;
                pending.push((
                    calls::add_template(spec, &local_name, template),
                    Some(owner.clone()),
                ));
                local_names.insert(wanted.clone(), local_name);
            }
            call.point_at(spec, &local_names[&wanted]);
        }
    }
    Ok(())
}

/// A computed name cannot be imported, so it goes on being looked up in the object that it was written in.
fn keep_in_scope(spec: &mut Value, call: &Call, owner: &TemplateOwner) {
    let Some(holder) = spec
        .pointer_mut(&call.pointer)
        .filter(|_| call.field == "template")
    else {
        return;
    };
    if let Some(name) = holder.remove("template") {
        holder.set(
            &["templateRef"],
            json!({"name": owner.name, "template": name, "clusterScope": owner.cluster_scope}),
        );
    }
}

fn look_up(
    owner: &TemplateOwner,
    name: &str,
    source: &Source,
    objects: &Objects,
    warnings: &mut Warnings,
) -> Result<Value, Stop> {
    let owner_key = calls::owner_key(owner);
    let stored = &source.workflow.status.stored_templates;
    let mut template = match stored.get(&format!("{owner_key}/{name}")) {
        Some(stored) => stored.clone(),
        None => {
            let address = ArgoObject::from(owner);
            if !stored.is_empty() {
                warnings.add(
                    "CurrentTemplate",
                    format!("the original stored no copy of template {name}, so today's {address} supplies it"),
                );
            }
            current_template(&address, name, objects)?
        }
    };
    template.set(&["metadata", "annotations", labels::TEMPLATE], name);
    template.set(
        &["metadata", "annotations", labels::TEMPLATE_OWNER],
        owner_key,
    );
    Ok(template)
}

pub(super) fn current_template(
    address: &ArgoObject,
    name: &str,
    objects: &Objects,
) -> Result<Value, Stop> {
    let owner_spec = require(objects, address)?.at("/spec");
    let Some(pointer) = calls::template_named(owner_spec, name) else {
        let known = listing(owner_spec.names("/templates"));
        return Err(Stop::Refused(format!(
            "{address} has no template {name}; it has: {known}"
        )));
    };
    // The controller gives a referenced template its owner's pod metadata.
    let mut template = owner_spec
        .get("podMetadata")
        .map_or(Value::Null, |metadata| json!({"metadata": metadata}));
    overlay(&mut template, owner_spec.at(&pointer));
    Ok(template)
}
