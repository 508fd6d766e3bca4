//! Giving the copy an identity of its own: what belongs to the old run goes, what the user wrote stays.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Settings;
use super::source::Source;
use crate::json::Json;
use crate::{labels, names, variables};

/// Keys by which Argo, GitOps tools and we track an object. With them the copy would be pruned, or counted as a cron run.
const TRACKING_PREFIXES: [&str; 13] = [
    "app.kubernetes.io/instance",
    "app.kubernetes.io/managed-by",
    "applyset.kubernetes.io/",
    "argocd.argoproj.io/",
    "cronworkflows.argoproj.io/",
    "helm.sh/",
    "helm.toolkit.fluxcd.io/",
    "kubectl.kubernetes.io/",
    "kustomize.toolkit.fluxcd.io/",
    "meta.helm.sh/",
    "stepshell.io/",
    "workflowtemplates.argoproj.io/",
    "workflows.argoproj.io/",
];

/// Without the instance id no controller picks the copy up; the rest are inputs or descriptions.
const KEPT: [&str; 4] = [
    labels::INSTANCE_ID,
    "workflows.argoproj.io/description",
    labels::SCHEDULED_TIME,
    "workflows.argoproj.io/title",
];

pub(super) fn for_copy(source: &Source, spec: &mut Value, settings: &Settings) -> Value {
    let original = &source.workflow.metadata;
    for field in ["shutdown", "suspend"] {
        spec.remove(field);
    }
    for field in ["labels", "labelsFrom", "annotations"] {
        if let Some(Value::Object(entries)) =
            spec.pointer_mut(&format!("/workflowMetadata/{field}"))
        {
            entries.retain(|key, _| !is_tracking(key));
        }
    }
    let mut metadata = json!({
        "name": settings.name,
        "labels": keep_user_entries(original.labels.as_ref(), "labels", spec),
        "annotations": keep_user_entries(original.annotations.as_ref(), "annotations", spec),
    });
    // A copy of a copy still names the first original.
    let source_name = original
        .labels
        .as_ref()
        .and_then(|all| all.get(labels::DEBUG_OF))
        .map_or(source.workflow.name(), String::as_str);
    metadata.set(
        &["labels", labels::DEBUG_OF],
        names::shorten(source_name, names::MAX_LABEL_LENGTH),
    );
    if let Some(user) = &settings.requested_by {
        metadata.set(&["annotations", labels::REQUESTED_BY], user.as_str());
    }
    if let Some(namespace) = &original.namespace {
        metadata.set(&["namespace"], namespace.as_str());
    }
    metadata
}

fn is_tracking(key: &str) -> bool {
    TRACKING_PREFIXES
        .iter()
        .any(|prefix| key.starts_with(prefix))
        && !KEPT.contains(&key)
}

/// A template that reads a dropped entry gets its old value written in, since Argo refuses an unknown variable.
fn keep_user_entries(
    entries: Option<&BTreeMap<String, String>>,
    field: &str,
    spec: &mut Value,
) -> BTreeMap<String, String> {
    let (dropped, kept): (BTreeMap<_, _>, _) = entries
        .cloned()
        .unwrap_or_default()
        .into_iter()
        .partition(|(key, _)| is_tracking(key));
    for (key, value) in dropped {
        variables::pin(spec, &format!("workflow.{field}.{key}"), &value);
    }
    kept
}
