//! Choosing the containers that stop.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use stepshell_crds::{Breakpoint, TemplateOwner, TemplateSelector, When};

use super::calls::{self, ROOT, Site, Target};
use super::{Stop, listing};
use crate::json::Json;
use crate::{ArgoObject, labels};

#[derive(Default)]
pub(super) struct Plan {
    /// By template pointer, then by container name.
    pub stops: BTreeMap<String, BTreeMap<String, BTreeSet<When>>>,
    /// Stops that can only be had by patching every pod, because their template is chosen at run time.
    pub in_every_pod: BTreeSet<When>,
}

pub(super) fn plan(
    spec: &mut Value,
    own: Option<&TemplateOwner>,
    breakpoints: &[Breakpoint],
) -> Result<Plan, Stop> {
    for selector in breakpoints
        .iter()
        .flat_map(|breakpoint| &breakpoint.templates)
    {
        for site in matching(spec, own, selector)? {
            give_private_callees(spec, &site.pointer);
        }
    }
    let mut plan = Plan::default();
    for breakpoint in breakpoints {
        let (templates, needs_patch) = chosen_templates(spec, own, breakpoint)?;
        let containers = |template: &String| {
            calls::main_containers(spec, template)
                .into_iter()
                .map(|(_, name)| name)
        };
        let known: BTreeSet<String> = templates.iter().flat_map(containers).collect();
        if let Some(unknown) = breakpoint
            .containers
            .iter()
            .find(|name| !known.contains(*name) && !needs_patch)
        {
            return Err(Stop::Refused(format!(
                "the chosen templates have no container {unknown}; they have: {}",
                listing(known)
            )));
        }
        for template in &templates {
            for name in containers(template).filter(|name| {
                breakpoint.containers.is_empty() || breakpoint.containers.contains(name)
            }) {
                plan.stops
                    .entry(template.clone())
                    .or_default()
                    .entry(name)
                    .or_default()
                    .insert(breakpoint.when);
            }
        }
        plan.in_every_pod
            .extend(needs_patch.then_some(breakpoint.when));
    }
    Ok(plan)
}

pub(super) fn pausable(spec: &Value, own: Option<&TemplateOwner>) -> Vec<TemplateSelector> {
    let sites = calls::sites(spec, own)
        .into_iter()
        .filter(|site| can_pause(spec, &site.pointer));
    let selectors = sites.map(|site| TemplateSelector {
        name: site.name,
        template_ref: site.owner.filter(|owner| Some(owner) != own),
    });
    BTreeSet::from_iter(selectors).into_iter().collect()
}

fn can_pause(spec: &Value, template: &str) -> bool {
    !calls::main_containers(spec, template).is_empty()
}

/// The leaves that a breakpoint means, and whether some are out of our reach.
fn chosen_templates(
    spec: &Value,
    own: Option<&TemplateOwner>,
    breakpoint: &Breakpoint,
) -> Result<(BTreeSet<String>, bool), Stop> {
    let whole = calls::reach(spec, ROOT, None);
    // A paused daemon would let later steps start against nothing, so it stops only when named.
    let is_ordinary_leaf =
        |template: &String| can_pause(spec, template) && spec.at(template).at("/daemon") != true;
    let refuse = |why: String| {
        let runnable = calls::sites(spec, own).into_iter().filter(|site| {
            whole.templates.contains(&site.pointer) && can_pause(spec, &site.pointer)
        });
        Err(Stop::Refused(format!(
            "{why}; templates that can pause: {}",
            listing(runnable.map(|site| site.name))
        )))
    };
    if breakpoint.templates.is_empty() {
        let leaves: BTreeSet<String> = whole
            .templates
            .iter()
            .filter(|template| is_ordinary_leaf(template))
            .cloned()
            .collect();
        if leaves.is_empty() && !whole.meets_computed_call {
            return refuse(
                "no ordinary step of this workflow runs a container, script or containerSet"
                    .to_owned(),
            );
        }
        return Ok((leaves, whole.meets_computed_call));
    }
    let (mut leaves, mut needs_patch) = (BTreeSet::new(), false);
    for selector in &breakpoint.templates {
        let name = &selector.name;
        let mut sites = matching(spec, own, selector)?;
        let exists = !sites.is_empty();
        sites.retain(|site| whole.meets_computed_call || whole.templates.contains(&site.pointer));
        if sites.is_empty() && !whole.meets_computed_call {
            return refuse(if exists {
                format!("template {name} is not called in this run")
            } else {
                format!("there is no template {name}")
            });
        }
        needs_patch |= sites.is_empty();
        for site in sites {
            let within = calls::reach(spec, &site.pointer, None);
            let is_meant = |template: &String| {
                is_ordinary_leaf(template)
                    || (*template == site.pointer && can_pause(spec, template))
            };
            let found: Vec<String> = within.templates.into_iter().filter(is_meant).collect();
            if found.is_empty() && !within.meets_computed_call {
                return refuse(format!(
                    "template {name} cannot pause, as it runs no container, script or containerSet"
                ));
            }
            leaves.extend(found);
            needs_patch |= within.meets_computed_call;
        }
    }
    Ok((leaves, needs_patch))
}

/// A bare name means the workflow's own template, or else the only one of that name.
fn matching(
    spec: &Value,
    own: Option<&TemplateOwner>,
    selector: &TemplateSelector,
) -> Result<Vec<Site>, Stop> {
    let mut sites = calls::sites(spec, own);
    sites.retain(|site| site.name == selector.name);
    let owners: BTreeSet<Option<TemplateOwner>> =
        sites.iter().map(|site| site.owner.clone()).collect();
    let owner = match &selector.template_ref {
        Some(owner) => Some(owner),
        None if owners.len() <= 1 => return Ok(sites),
        None if owners.contains(&own.cloned()) => own,
        None => {
            let owners = listing(owners.iter().flatten().map(ArgoObject::from));
            return Err(Stop::Refused(format!(
                "several templates are named {}; add a templateRef for one of: {owners}",
                selector.name
            )));
        }
    };
    sites.retain(|site| site.owner.as_ref() == owner);
    Ok(sites)
}

/// Copies whatever a steps or DAG template shares with the rest of the workflow, so that only its own calls stop.
fn give_private_callees(spec: &mut Value, template: &str) {
    let outside = calls::reach(spec, ROOT, Some(template)).templates;
    let inside = calls::reach(spec, template, None).templates;
    let mut copies: BTreeMap<String, String> = BTreeMap::new();
    let mut private: Vec<String> = inside.difference(&outside).cloned().collect();
    for shared in inside
        .intersection(&outside)
        .filter(|pointer| !pointer.ends_with("/inline"))
    {
        let mut copy = spec.at(shared).clone();
        let name = copy.text("/name").unwrap_or_default().to_owned();
        if copy
            .at("/metadata/annotations")
            .get(labels::TEMPLATE)
            .is_none()
        {
            copy.set(
                &["metadata", "annotations", labels::TEMPLATE],
                name.as_str(),
            );
        }
        let copy_name = calls::free_name(spec, &name);
        private.push(calls::add_template(spec, &copy_name, copy));
        copies.insert(name, copy_name);
    }
    let mut visited = BTreeSet::new();
    while let Some(caller) = private.pop() {
        if !visited.insert(caller.clone()) {
            continue;
        }
        for call in calls::calls_of(spec, &caller) {
            match call.target(spec) {
                Some(Target::Local(name)) if copies.contains_key(&name) => {
                    call.point_at(spec, &copies[&name])
                }
                Some(Target::Inline(pointer)) => private.push(pointer),
                _ => {}
            }
        }
    }
}
