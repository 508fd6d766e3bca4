//! The call graph of a workflow spec. Templates and calls are addressed by JSON pointers into the spec.

use std::collections::BTreeSet;

use serde_json::Value;
use stepshell_crds::TemplateOwner;

use crate::json::Json;
use crate::labels;

/// The pointer of the spec itself, whose calls are the entrypoint, the exit handler and the hooks.
pub(super) const ROOT: &str = "";

/// A place that runs a template: the field `field` of the object at `pointer`.
#[derive(Clone, Debug)]
pub(super) struct Call {
    pub pointer: String,
    pub field: &'static str,
}

#[derive(Debug)]
pub(super) enum Target {
    Local(String),
    Referenced(TemplateOwner, String),
    Inline(String),
    /// The name is computed at run time.
    Computed,
}

/// A template, named or inline.
#[derive(Clone, Debug)]
pub(super) struct Site {
    pub pointer: String,
    /// The name and owner that it had in the original.
    pub name: String,
    pub owner: Option<TemplateOwner>,
}

impl Call {
    pub fn target(&self, spec: &Value) -> Option<Target> {
        let holder = spec.at(&self.pointer);
        let is_computed = |name: &str| name.contains("{{");
        if self.field == "template" {
            if holder.at("/inline").is_object() {
                return Some(Target::Inline(format!("{}/inline", self.pointer)));
            }
            if let (Some(owner), Some(name)) = (
                holder.text("/templateRef/name"),
                holder.text("/templateRef/template"),
            ) {
                let cluster_scope = holder.at("/templateRef/clusterScope") == true;
                let referenced = || {
                    Target::Referenced(
                        TemplateOwner {
                            name: owner.to_owned(),
                            cluster_scope,
                        },
                        name.to_owned(),
                    )
                };
                return Some(if is_computed(owner) || is_computed(name) {
                    Target::Computed
                } else {
                    referenced()
                });
            }
        }
        let name = holder
            .get(self.field)?
            .as_str()
            .filter(|name| !name.is_empty())?;
        Some(if is_computed(name) {
            Target::Computed
        } else {
            Target::Local(name.to_owned())
        })
    }

    /// The pointer of the template that it runs, where the spec itself holds that.
    pub fn callee(&self, spec: &Value) -> Option<String> {
        match self.target(spec)? {
            Target::Local(name) => template_named(spec, &name),
            Target::Inline(pointer) => Some(pointer),
            Target::Computed | Target::Referenced(..) => None,
        }
    }

    /// Whether it is an exit handler or a hook, rather than a step or the entrypoint.
    pub fn is_handler(&self) -> bool {
        self.field == "onExit" || self.pointer.rsplit('/').nth(1) == Some("hooks")
    }

    pub fn point_at(&self, spec: &mut Value, local_name: &str) {
        let Some(holder) = spec.pointer_mut(&self.pointer) else {
            return;
        };
        if self.field == "template" {
            holder.remove("templateRef");
        }
        holder.set(&[self.field], local_name);
    }
}

/// The pointers of a template's steps or tasks.
pub(super) fn steps_of(spec: &Value, template: &str) -> Vec<String> {
    let indexed =
        |list: String| (0..spec.items(&list).len()).map(move |index| format!("{list}/{index}"));
    indexed(format!("{template}/steps"))
        .flat_map(indexed)
        .chain(indexed(format!("{template}/dag/tasks")))
        .collect()
}

/// The calls that a template, or [`ROOT`], makes directly.
pub(super) fn calls_of(spec: &Value, template: &str) -> Vec<Call> {
    let (holders, main_field) = if template == ROOT {
        (vec![ROOT.to_owned()], "entrypoint")
    } else {
        (steps_of(spec, template), "template")
    };
    let mut calls = Vec::new();
    for pointer in holders {
        for hook in spec
            .at(&pointer)
            .get("hooks")
            .and_then(Value::as_object)
            .into_iter()
            .flat_map(|hooks| hooks.keys())
        {
            let hook = hook.replace('~', "~0").replace('/', "~1");
            calls.push(Call {
                pointer: format!("{pointer}/hooks/{hook}"),
                field: "template",
            });
        }
        calls.push(Call {
            pointer: pointer.clone(),
            field: "onExit",
        });
        calls.push(Call {
            pointer,
            field: main_field,
        });
    }
    calls
}

pub(super) fn template_named(spec: &Value, name: &str) -> Option<String> {
    let index = spec
        .items("/templates")
        .iter()
        .position(|template| template.text("/name") == Some(name))?;
    Some(format!("/templates/{index}"))
}

/// `wanted`, or the first variant of it that no template has yet.
pub(super) fn free_name(spec: &Value, wanted: &str) -> String {
    let variants = std::iter::once(wanted.to_owned())
        .chain((2..).map(|number| format!("{}-{number}", crate::names::shorten(wanted, 120))));
    variants
        .into_iter()
        .find(|name| template_named(spec, name).is_none())
        .unwrap_or_default()
}

/// Appends a template and returns its pointer.
pub(super) fn add_template(spec: &mut Value, name: &str, mut template: Value) -> String {
    template.set(&["name"], name);
    spec.push_to("templates", template);
    format!("/templates/{}", spec.items("/templates").len() - 1)
}

/// Every template, inline ones included. `own` is the owner of those that were not imported.
pub(super) fn sites(spec: &Value, own: Option<&TemplateOwner>) -> Vec<Site> {
    let site = |pointer: String, name: Option<&str>, owner: Option<&TemplateOwner>| {
        let annotations = spec.at(&pointer).at("/metadata/annotations");
        let noted = |key: &str| annotations.get(key).and_then(Value::as_str);
        let owner = noted(labels::TEMPLATE_OWNER)
            .and_then(parse_owner_key)
            .or_else(|| owner.cloned());
        Site {
            name: noted(labels::TEMPLATE)
                .or(name)
                .unwrap_or_default()
                .to_owned(),
            owner,
            pointer,
        }
    };
    let named = spec.items("/templates").iter().enumerate();
    let mut sites: Vec<Site> = named
        .map(|(index, template)| site(format!("/templates/{index}"), template.text("/name"), own))
        .collect();
    let mut next = 0;
    while let Some(parent) = sites.get(next).cloned() {
        for step in steps_of(spec, &parent.pointer)
            .into_iter()
            .filter(|step| spec.at(step).at("/inline").is_object())
        {
            sites.push(site(
                format!("{step}/inline"),
                spec.at(&step).text("/name"),
                parent.owner.as_ref(),
            ));
        }
        next += 1;
    }
    sites
}

/// How Argo's stored templates, and our annotation, name an owner.
pub(super) fn owner_key(owner: &TemplateOwner) -> String {
    format!(
        "{}/{}",
        if owner.cluster_scope {
            "cluster"
        } else {
            "namespaced"
        },
        owner.name
    )
}

pub(super) fn parse_owner_key(key: &str) -> Option<TemplateOwner> {
    let (scope, name) = key.split_once('/')?;
    let cluster_scope = scope == "cluster";
    (cluster_scope || scope == "namespaced").then(|| TemplateOwner {
        name: name.to_owned(),
        cluster_scope,
    })
}

#[derive(Default)]
pub(super) struct Reach {
    /// The start included.
    pub templates: BTreeSet<String>,
    pub meets_computed_call: bool,
}

/// What can run from `start`, without going into `avoiding`.
pub(super) fn reach(spec: &Value, start: &str, avoiding: Option<&str>) -> Reach {
    let mut reach = Reach::default();
    let mut pending = vec![start.to_owned()];
    while let Some(template) = pending.pop() {
        if avoiding == Some(template.as_str()) || !reach.templates.insert(template.clone()) {
            continue;
        }
        for target in calls_of(spec, &template)
            .iter()
            .filter_map(|call| call.target(spec))
        {
            match target {
                Target::Local(name) => pending.extend(template_named(spec, &name)),
                Target::Inline(pointer) => pending.push(pointer),
                Target::Computed | Target::Referenced(..) => reach.meets_computed_call = true,
            }
        }
    }
    reach
}

/// The templates that this run can come to: all of them, if a name is computed.
pub(super) fn live_sites(spec: &Value) -> Vec<Site> {
    let whole = reach(spec, ROOT, None);
    sites(spec, None)
        .into_iter()
        .filter(|site| whole.meets_computed_call || whole.templates.contains(&site.pointer))
        .collect()
}

/// The calls that this run can make.
pub(super) fn live_calls(spec: &Value) -> Vec<Call> {
    let callers = live_sites(spec)
        .into_iter()
        .map(|site| site.pointer)
        .chain([ROOT.to_owned()]);
    callers
        .flat_map(|caller| calls_of(spec, &caller))
        .filter(|call| call.target(spec).is_some())
        .collect()
}

/// The containers that run a template's commands, as pairs of pointer and name in the pod. None: it cannot pause.
pub(super) fn main_containers(spec: &Value, template: &str) -> Vec<(String, String)> {
    let single = ["container", "script"]
        .into_iter()
        .filter(|kind| spec.at(template).get(kind).is_some_and(Value::is_object));
    let members = spec
        .at(template)
        .items("/containerSet/containers")
        .iter()
        .enumerate();
    let members = members.filter_map(|(index, member)| {
        Some((
            format!("{template}/containerSet/containers/{index}"),
            member.text("/name")?.to_owned(),
        ))
    });
    single
        .map(|kind| (format!("{template}/{kind}"), "main".to_owned()))
        .chain(members)
        .collect()
}
