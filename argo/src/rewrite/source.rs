//! Finding the spec that a run copies.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::{Map, Value};
use stepshell_crds::{DebugRunSpec, TemplateOwner};

use super::{Objects, Stop};
use crate::json::{Json, overlay};
use crate::{ArgoKind, ArgoObject, Workflow};

pub(super) struct Source {
    pub metadata: ObjectMeta,
    /// Whole: a `workflowTemplateRef` has been merged in.
    pub spec: Value,
    /// The object that the spec's own templates came from, if any.
    pub owner: Option<TemplateOwner>,
    /// Referenced templates as they ran, by `namespaced/OWNER/NAME` or `cluster/OWNER/NAME`.
    pub stored_templates: Map<String, Value>,
}

/// The object that a run copies.
pub fn source_of(run: &DebugRunSpec) -> Result<ArgoObject, Stop> {
    let reference = run.workflow_ref.as_ref().ok_or_else(|| Stop::Refused("the run needs a workflowRef".to_owned()))?;
    Ok(ArgoObject { kind: ArgoKind::Workflow, name: reference.name.clone() })
}

pub(super) fn load(run: &DebugRunSpec, objects: &Objects) -> Result<Source, Stop> {
    let address = source_of(run)?;
    let workflow = Workflow::deserialize(require(objects, &address)?)
        .map_err(|error| Stop::Refused(format!("{address} is malformed: {error}")))?;
    let wanted_uid = run.workflow_ref.as_ref().and_then(|reference| reference.uid.as_ref());
    if wanted_uid.is_some_and(|uid| workflow.metadata.uid.as_ref() != Some(uid)) {
        return Err(Stop::Refused(format!(
            "{address} is gone, and another has taken its name; drop workflowRef.uid to copy that one"
        )));
    }
    from_workflow(&workflow, objects)
}

pub(super) fn from_workflow(workflow: &Workflow, objects: &Objects) -> Result<Source, Stop> {
    let owner = TemplateOwner::deserialize(workflow.spec.at("/workflowTemplateRef")).ok();
    let stored_spec = &workflow.status.stored_workflow_template_spec;
    let mut spec = match &owner {
        None => workflow.spec.clone(),
        // The controller stores its own finished merge of workflow, template and defaults.
        Some(_) if stored_spec.is_object() => stored_spec.clone(),
        Some(owner) => {
            let mut spec = require(objects, &owner.into())?.at("/spec").clone();
            overlay(&mut spec, &workflow.spec);
            spec
        }
    };
    spec.remove("workflowTemplateRef");
    if spec.text("/entrypoint").is_none() {
        return Err(Stop::Refused(format!("{} has no entrypoint, so there is nothing to run", workflow.name())));
    }
    Ok(Source {
        metadata: workflow.metadata.clone(),
        spec,
        owner,
        stored_templates: workflow.status.stored_templates.clone(),
    })
}

pub(super) fn require<'a>(objects: &'a Objects, address: &ArgoObject) -> Result<&'a Value, Stop> {
    objects.get(address).ok_or_else(|| Stop::Needs(address.clone()))
}
