//! The init container that copies the agent into a pod, and what it needs to be pulled.

use serde_json::{Value, json};
use stepshell_agent_protocol::{arguments, paths};
use stepshell_crds::WarningReason;

use crate::agent;
use crate::graph::{TemplateGraph, TemplateId};
use crate::json::Json;
use crate::rewrite::messages::{Warnings, listing};
use crate::rewrite::pod_patch;
use crate::rewrite::settings::{AgentSettings, Seccomp};

/// The user that the agent's image runs as.
const NON_ROOT_USER: u32 = 65532;

/// Adds the agent's volume, and the init container that fills it. That container passes a quota and
/// Pod Security's `restricted`.
pub(super) fn add(graph: &mut TemplateGraph, template: TemplateId, settings: &AgentSettings) {
    let mut installer = json!({
        "name": agent::NAME,
        "image": settings.image,
        "command": arguments::install_command(),
        "volumeMounts": [mount()],
        "resources": settings.resources.to_json(),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "runAsNonRoot": true,
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
    });
    if settings.seccomp == Seccomp::RuntimeDefault {
        installer.set(
            &["securityContext", "seccompProfile", "type"],
            "RuntimeDefault",
        );
    }
    // Some clusters assign their own users, so it names one only where it has to.
    if pod_may_run_as_root(graph, template) {
        installer.set(&["securityContext", "runAsUser"], NON_ROOT_USER);
    }
    let body = graph.body_mut(template);
    body.push_to("initContainers", installer);
    body.push_to("volumes", json!({"name": agent::NAME, "emptyDir": {}}));
}

/// Whether the spec says that a template's pod runs as root, or has a patch that could.
fn pod_may_run_as_root(graph: &TemplateGraph, template: TemplateId) -> bool {
    let says_root = pod_patch::sections_over(template)
        .into_iter()
        .any(|section| graph.section(section)["securityContext"]["runAsUser"] == 0);
    let patches = pod_patch::texts_for(graph, template);
    says_root || patches.iter().any(|patch| patch.contains("runAsUser"))
}

pub(super) fn mount() -> Value {
    json!({"name": agent::NAME, "mountPath": paths::FOLDER})
}

/// Adds the agent's pull secrets to the workflow's own.
pub(super) fn add_pull_secrets(
    spec: &mut Value,
    settings: &AgentSettings,
    warnings: &mut Warnings,
) {
    if settings.pull_secrets.is_empty() {
        return;
    }
    for name in &settings.pull_secrets {
        spec.entry_named(&["imagePullSecrets"], name);
    }
    if spec.items("/imagePullSecrets").len() <= settings.pull_secrets.len() {
        warnings.add(
            WarningReason::PullSecretsReplaced,
            format!(
                "the copy's pods pull images with {}, for the agent, so Kubernetes does not give \
                 them their ServiceAccount's pull secrets",
                listing(&settings.pull_secrets)
            ),
        );
    }
}
