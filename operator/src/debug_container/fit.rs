//! Shaping a debug container after its target.

use k8s_openapi::api::core::v1::{
    Container, EphemeralContainer, Pod, SecurityContext, VolumeMount,
};
use stepshell_argo::pod;
use stepshell_crds::Reason;

use crate::fault::Fault;

const LEGACY_TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Where the pod forbids root and names nobody, the user of most images with no shell is the best guess.
const LIKELY_IDS: Ids = (65532, 65532);

/// A user and a group.
pub(super) type Ids = (i64, i64);

/// Whom a container runs as, where the runtime or the spec says. Without a group in the spec, the image chooses that.
pub(super) fn ids(pod: &Pod, container: &str) -> Option<Ids> {
    let reported = pod::container_status(pod, container)
        .and_then(|status| status.user.as_ref()?.linux.as_ref());
    let (own, pods) = (
        security_context(pod, container),
        pod.spec
            .as_ref()?
            .security_context
            .clone()
            .unwrap_or_default(),
    );
    reported.map(|user| (user.uid, user.gid)).or(own
        .run_as_user
        .or(pods.run_as_user)
        .zip(own.run_as_group.or(pods.run_as_group)))
}

fn security_context(pod: &Pod, container: &str) -> SecurityContext {
    let ephemeral = pod::ephemeral_containers(pod)
        .iter()
        .find(|one| one.name == container)
        .map(|one| &one.security_context);
    ephemeral
        .or(lasting_container(pod, container).map(|one| &one.security_context))
        .cloned()
        .flatten()
        .unwrap_or_default()
}

pub(super) fn beside(
    pod: &Pod,
    target: &str,
    name: &str,
    image: &str,
    ids: Option<Ids>,
) -> Result<EphemeralContainer, Fault> {
    let target = lasting_container(pod, target).ok_or_else(|| {
        Fault::Terminal(
            Reason::Invalid,
            format!("{target} is a debug container itself; choose one of the pod's own containers"),
        )
    })?;
    let mut mounts: Vec<VolumeMount> = mounts(target)
        .filter(|mount| !is_partial(mount) && !is_token(pod, mount))
        .cloned()
        .collect();
    if pod::is_step(pod)
        && !mounts
            .iter()
            .any(|mount| mount.mount_path == pod::RUN_FOLDER)
    {
        mounts.push(VolumeMount {
            name: pod::RUN_VOLUME.to_owned(),
            mount_path: pod::RUN_FOLDER.to_owned(),
            ..Default::default()
        });
    }
    // The target's own capabilities may read its /proc entries, and pass the same Pod Security level.
    let mut security = security_context(pod, &target.name);
    let pods = pod
        .spec
        .as_ref()
        .and_then(|spec| spec.security_context.clone())
        .unwrap_or_default();
    let needs_a_user = security.run_as_non_root.or(pods.run_as_non_root) == Some(true)
        && security.run_as_user.or(pods.run_as_user).is_none();
    if let Some((user, group)) = ids.or(needs_a_user.then_some(LIKELY_IDS)) {
        (security.run_as_user, security.run_as_group) = (Some(user), Some(group));
    }
    Ok(EphemeralContainer {
        name: name.to_owned(),
        image: Some(image.to_owned()),
        command: Some(["tail", "-f", "/dev/null"].map(str::to_owned).into()),
        target_container_name: Some(target.name.clone()),
        volume_mounts: Some(mounts),
        security_context: Some(security),
        ..Default::default()
    })
}

/// The target's mounts that a debug container cannot have.
pub(crate) fn left_out_paths<'a>(pod: &'a Pod, target: &str) -> Vec<&'a str> {
    lasting_container(pod, target)
        .into_iter()
        .flat_map(mounts)
        .filter(|mount| is_partial(mount))
        .map(|mount| mount.mount_path.as_str())
        .collect()
}

fn lasting_container<'a>(pod: &'a Pod, name: &str) -> Option<&'a Container> {
    pod::containers(pod)
        .iter()
        .chain(pod::init_containers(pod))
        .find(|container| container.name == name)
}

fn mounts(container: &Container) -> impl Iterator<Item = &VolumeMount> {
    container.volume_mounts.iter().flatten()
}

/// The API server refuses these on an ephemeral container, and Argo mounts input artifacts this way.
fn is_partial(mount: &VolumeMount) -> bool {
    [&mount.sub_path, &mount.sub_path_expr]
        .into_iter()
        .flatten()
        .any(|path| !path.is_empty())
}

fn is_token(pod: &Pod, mount: &VolumeMount) -> bool {
    let volumes = pod
        .spec
        .iter()
        .flat_map(|spec| spec.volumes.iter().flatten())
        .filter(|volume| volume.name == mount.name);
    let mut sources = volumes
        .filter_map(|volume| volume.projected.as_ref()?.sources.as_ref())
        .flatten();
    mount.mount_path == LEGACY_TOKEN_PATH
        || sources.any(|source| source.service_account_token.is_some())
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
