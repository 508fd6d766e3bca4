//! Finding the spec that a run copies.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stepshell_crds::{DebugRunSpec, TemplateOwner, TemplateSource};

use super::{Objects, Stop};
use crate::json::{Json, overlay};
use crate::{ArgoKind, ArgoObject, Workflow, labels};

pub(super) struct Source {
    /// For a template or a CronWorkflow, the Workflow that Argo would make from it.
    pub workflow: Workflow,
    /// Whole: a `workflowTemplateRef` has been merged in.
    pub spec: Value,
    /// The object that the spec's own templates came from, if any.
    pub owner: Option<TemplateOwner>,
    /// With `templateSource: Current`, the stored spec and templates that go unused.
    pub set_aside: Option<(Value, Map<String, Value>)>,
}

/// The object that a run copies.
pub fn source_of(run: &DebugRunSpec) -> Result<ArgoObject, Stop> {
    match (
        &run.workflow_ref,
        &run.workflow_template_ref,
        &run.cron_workflow_ref,
    ) {
        (Some(workflow), None, None) => Ok(ArgoObject {
            kind: ArgoKind::Workflow,
            name: workflow.name.clone(),
        }),
        (None, Some(template), None) => Ok(template.into()),
        (None, None, Some(cron)) => Ok(ArgoObject {
            kind: ArgoKind::CronWorkflow,
            name: cron.name.clone(),
        }),
        _ => Err(Stop::Refused(
            "a run needs exactly one of workflowRef, workflowTemplateRef and cronWorkflowRef"
                .to_owned(),
        )),
    }
}

pub(super) fn load(run: &DebugRunSpec, objects: &Objects, now: Timestamp) -> Result<Source, Stop> {
    let address = source_of(run)?;
    let object = require(objects, &address)?;
    let workflow = match address.kind {
        ArgoKind::Workflow => Workflow::deserialize(object),
        ArgoKind::CronWorkflow => {
            let mut workflow = submitted_from(
                object,
                object.at("/spec/workflowMetadata"),
                object.at("/spec/workflowSpec"),
            );
            workflow.set(
                &["metadata", "annotations", labels::SCHEDULED_TIME],
                format!("{now:.0}"),
            );
            Workflow::deserialize(workflow)
        }
        _ => Workflow::deserialize(submitted_from(
            object,
            &Value::Null,
            &json!({"workflowTemplateRef": run.workflow_template_ref}),
        )),
    };
    let mut workflow =
        workflow.map_err(|error| Stop::Refused(format!("{address} is malformed: {error}")))?;
    workflow.metadata.name = Some(address.name.clone());
    let wanted_uid = run
        .workflow_ref
        .as_ref()
        .and_then(|reference| reference.uid.as_ref());
    if wanted_uid.is_some_and(|uid| workflow.metadata.uid.as_ref() != Some(uid)) {
        return Err(Stop::Refused(format!(
            "{address} is gone, and another has taken its name; drop workflowRef.uid to copy that one"
        )));
    }
    if run.template_source != Some(TemplateSource::Current) {
        return from_workflow(workflow, objects);
    }
    if let Some(original) = workflow
        .metadata
        .labels
        .as_ref()
        .and_then(|all| all.get(labels::DEBUG_OF))
    {
        return Err(Stop::Refused(format!(
            "{address} is a debug copy, with its templates written in; for templateSource: Current, re-run {original}"
        )));
    }
    let stored_spec = workflow.status.stored_workflow_template_spec.take();
    let stored_templates = std::mem::take(&mut workflow.status.stored_templates);
    Ok(Source {
        set_aside: Some((stored_spec, stored_templates)),
        ..from_workflow(workflow, objects)?
    })
}

/// Of the parent's own metadata a workflow gets only the namespace and the controller's instance id.
fn submitted_from(parent: &Value, given: &Value, spec: &Value) -> Value {
    let metadata = json!({"namespace": parent.at("/metadata/namespace"), "labels": given.at("/labels"), "annotations": given.at("/annotations")});
    let mut workflow = json!({"metadata": metadata, "spec": spec});
    if let Some(instance) = parent.at("/metadata/labels").get(labels::INSTANCE_ID) {
        workflow.set(
            &["metadata", "labels", labels::INSTANCE_ID],
            instance.clone(),
        );
    }
    workflow
}

pub(super) fn from_workflow(workflow: Workflow, objects: &Objects) -> Result<Source, Stop> {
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
        return Err(Stop::Refused(format!(
            "{} has no entrypoint, so there is nothing to run; debug a workflow that calls it",
            workflow.name()
        )));
    }
    Ok(Source {
        workflow,
        spec,
        owner,
        set_aside: None,
    })
}

pub(super) fn require<'a>(objects: &'a Objects, address: &ArgoObject) -> Result<&'a Value, Stop> {
    objects
        .get(address)
        .ok_or_else(|| Stop::Needs(address.clone()))
}
