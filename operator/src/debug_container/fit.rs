//! Shaping a debug container after its target: the same mounts, user and security context.

use k8s_openapi::api::core::v1::{
    Container, EphemeralContainer, Pod, SecurityContext, Volume, VolumeMount,
};
use stepshell_agent_protocol::paths;
use stepshell_argo::pod;

use super::ids::{self, Ids};
use crate::error::ReconcileError;

const LEGACY_TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The ids of most images with no shell: the best guess where a pod forbids root and names nobody.
const LIKELY_IDS: Ids = Ids {
    user: 65532,
    group: 65532,
};

/// Builds a debug container that idles beside `target`.
pub(super) fn beside(
    pod: &Pod,
    target: &str,
    name: &str,
    image: &str,
    ids: Option<Ids>,
) -> Result<EphemeralContainer, ReconcileError> {
    let Some(target_container) = own_container(pod, target) else {
        return Err(ReconcileError::invalid(format!(
            "{target} is a debug container itself; choose one of the pod's own containers"
        )));
    };
    Ok(EphemeralContainer {
        name: name.to_owned(),
        image: Some(image.to_owned()),
        command: Some(["tail", "-f", "/dev/null"].map(str::to_owned).to_vec()),
        target_container_name: Some(target.to_owned()),
        volume_mounts: Some(mounts_like(pod, target_container)),
        security_context: Some(security_context_like(pod, target, ids)),
        ..Default::default()
    })
}

/// The paths of the target's mounts that a debug container cannot have.
pub(crate) fn left_out_paths<'a>(pod: &'a Pod, target: &str) -> Vec<&'a str> {
    let Some(target) = own_container(pod, target) else {
        return Vec::new();
    };
    let left_out = mounts_of(target).iter().filter(|mount| has_sub_path(mount));
    left_out.map(|mount| mount.mount_path.as_str()).collect()
}

/// The target's mounts, without its tokens, and in a step with the volume that holds the markers.
fn mounts_like(pod: &Pod, target: &Container) -> Vec<VolumeMount> {
    let mut mounts = mounts_of(target).to_vec();
    mounts.retain(|mount| !has_sub_path(mount) && !is_token(pod, mount));
    let has_argo_folder = mounts
        .iter()
        .any(|mount| mount.mount_path == paths::ARGO_FOLDER);
    if pod::is_step(pod) && !has_argo_folder {
        mounts.push(VolumeMount {
            name: pod::RUN_VOLUME.to_owned(),
            mount_path: paths::ARGO_FOLDER.to_owned(),
            ..Default::default()
        });
    }
    mounts
}

/// The target's security context, with these ids. The target's own capabilities may read its /proc
/// entries, and pass the same Pod Security level.
fn security_context_like(pod: &Pod, target: &str, ids: Option<Ids>) -> SecurityContext {
    let mut context = ids::security_context(pod, target);
    let pod_wide = ids::pod_security_context(pod);
    let forbids_root = context.run_as_non_root.or(pod_wide.run_as_non_root) == Some(true);
    let names_a_user = context.run_as_user.or(pod_wide.run_as_user).is_some();
    let ids = match ids {
        Some(ids) => ids,
        None if forbids_root && !names_a_user => LIKELY_IDS,
        None => return context,
    };
    context.run_as_user = Some(ids.user);
    context.run_as_group = Some(ids.group);
    context
}

/// Finds one of the containers that the pod was created with.
fn own_container<'a>(pod: &'a Pod, name: &str) -> Option<&'a Container> {
    pod::containers(pod)
        .iter()
        .chain(pod::init_containers(pod))
        .find(|container| container.name == name)
}

fn mounts_of(container: &Container) -> &[VolumeMount] {
    container.volume_mounts.as_deref().unwrap_or_default()
}

/// Whether a mount takes only part of its volume. The API server refuses such mounts on an ephemeral
/// container, and Argo mounts input artifacts this way.
fn has_sub_path(mount: &VolumeMount) -> bool {
    let is_set = |path: &Option<String>| path.as_ref().is_some_and(|path| !path.is_empty());
    is_set(&mount.sub_path) || is_set(&mount.sub_path_expr)
}

/// Whether a mount holds a ServiceAccount's token.
fn is_token(pod: &Pod, mount: &VolumeMount) -> bool {
    if mount.mount_path == LEGACY_TOKEN_PATH {
        return true;
    }
    let volumes = pod.spec.as_ref().and_then(|spec| spec.volumes.as_deref());
    volumes
        .unwrap_or_default()
        .iter()
        .any(|volume| volume.name == mount.name && projects_a_token(volume))
}

fn projects_a_token(volume: &Volume) -> bool {
    let Some(projected) = &volume.projected else {
        return false;
    };
    let sources = projected.sources.as_deref().unwrap_or_default();
    sources
        .iter()
        .any(|source| source.service_account_token.is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_takes_the_targets_user_and_whole_mounts_but_no_token() {
        let pod: Pod = serde_json::from_value(json!({"spec": {
            "volumes": [{"name": "var-run-argo"}, {"name": "vault", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}],
            "containers": [{"name": "main", "securityContext": {"runAsUser": 7}, "volumeMounts": [
                {"name": "data", "mountPath": "/data", "readOnly": true},
                {"name": "inputs", "mountPath": "/in/a", "subPath": "a"},
                {"name": "vault", "mountPath": "/vault"},
                {"name": "old-token", "mountPath": LEGACY_TOKEN_PATH},
            ]}],
        }}))
        .unwrap();
        let debug = json!(beside(&pod, "main", "stepshell-x", "tools", None).unwrap());
        let mounts = json!([{"name": "data", "mountPath": "/data", "readOnly": true}, {"name": "var-run-argo", "mountPath": "/var/run/argo"}]);
        assert_eq!(
            (&debug["volumeMounts"], &debug["securityContext"]),
            (&mounts, &json!({"runAsUser": 7}))
        );
        assert_eq!(left_out_paths(&pod, "main"), ["/in/a"]);
    }
}
