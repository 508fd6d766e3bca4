//! Getting a running debug container beside a target container.

mod fit;

use k8s_openapi::api::core::v1::{Event, Pod};
use kube::Resource;
use kube::api::ListParams;
use stepshell_access::{Action, ContainerAddress, within_deadline};
use stepshell_argo::entry::DEBUG_CONTAINER_PREFIX as NAME_PREFIX;
use stepshell_argo::{entry, pod};
use stepshell_crds::{Reason, short_hash};

use self::fit::Ids;
pub(crate) use self::fit::left_out_paths;
use crate::fault::Fault;
use crate::turn::Turn;
use crate::{Context, Settings, container};

/// What the debug container is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    /// Any user may write a marker.
    Marker,
    /// Only the target's own user and group may read its files and environment.
    TargetsFiles,
}

/// Returns its name once it runs. With no `image`, any running one of ours beside that target will do.
pub(crate) async fn ensure(
    context: &Context,
    turn: &Turn,
    pod: &Pod,
    target: &str,
    image: Option<&str>,
    need: Need,
) -> Result<String, Fault> {
    let Settings {
        debug_image: default_image,
        allowed_debug_images: allowed,
        ..
    } = &context.settings;
    if let Some(image) = image.filter(|image| image != default_image && !is_allowed(image, allowed))
    {
        let problem = format!(
            "image {image} is not allowed for debug containers here; use {default_image}, or one of: {}",
            allowed.join(", ")
        );
        return Err(Fault::Terminal(Reason::Forbidden, problem));
    }
    let declared = fit::ids(pod, target);
    let first = ensure_as(context, turn, pod, target, image, declared).await?;
    if declared.is_some() || need == Need::Marker {
        return Ok(first);
    }
    // Only the image names the user, and only a process in the pod can tell who that is.
    match probe(turn, pod, &first).await? {
        Some((theirs, ours)) if theirs != ours => {
            ensure_as(context, turn, pod, target, image, Some(theirs)).await
        }
        _ => Ok(first),
    }
}

async fn ensure_as(
    context: &Context,
    turn: &Turn,
    pod: &Pod,
    target: &str,
    image: Option<&str>,
    ids: Option<Ids>,
) -> Result<String, Fault> {
    if let Some(running) = reusable(pod, target, image, ids) {
        return Ok(running.to_owned());
    }
    // Ephemeral containers cannot be removed, so the name comes from the request: a retry finds the first try's.
    let name = format!(
        "{NAME_PREFIX}{}",
        short_hash(format!("{}/{target}/{ids:?}", turn.uid).as_bytes(), 5)
    );
    if pod::container_names(pod).contains(&name.as_str()) {
        return match container::require_running(pod, &name) {
            Err(waiting @ Fault::Waiting(_)) => {
                Err(failure_event(turn, pod, &name).await.unwrap_or(waiting))
            }
            other => other.map(|()| name),
        };
    }
    let image = image.unwrap_or(&context.settings.debug_image);
    if turn
        .user
        .add_ephemeral_container(pod, &fit::beside(pod, target, &name, image, ids)?)
        .await?
    {
        let entry = turn
            .audit_of(pod::name(pod), &name)
            .with("target", target)
            .with("image", image);
        let deed = format!("attached debug container {name}, from {image}, to {target}");
        context.auditor.record_on(
            pod.object_ref(&()),
            Action::DebugContainerAttached,
            &entry,
            &deed,
        );
    }
    Err(Fault::Waiting(format!(
        "starting debug container {name} from {image}"
    )))
}

fn reusable<'a>(
    pod: &'a Pod,
    target: &str,
    image: Option<&str>,
    ids: Option<Ids>,
) -> Option<&'a str> {
    let fitting = pod::ephemeral_containers(pod).iter().filter(|candidate| {
        entry::debug_target(pod, &candidate.name) == Some(target)
            && image.is_none_or(|image| candidate.image.as_deref() == Some(image))
            && (ids.is_none() || fit::ids(pod, &candidate.name) == ids)
    });
    fitting
        .map(|candidate| candidate.name.as_str())
        .rfind(|name| pod::is_running(pod, name))
}

/// The ids of the target's process, and the debug container's own. None where they cannot be asked for.
async fn probe(turn: &Turn, pod: &Pod, container: &str) -> Result<Option<(Ids, Ids)>, Fault> {
    let script = [
        "sh",
        "-c",
        r#"grep -h '^[UG]id:' "$STEPSHELL_TARGET/status" /proc/self/status"#,
    ]
    .map(str::to_owned);
    let address = ContainerAddress {
        namespace: &turn.namespace,
        pod: pod::name(pod),
        container,
    };
    let printed = match turn
        .user
        .run(address, &entry::command(pod, container, &script, false))
        .await
    {
        Err(refusal) if refusal.code == 403 => return Ok(None),
        answer => answer?.1,
    };
    let numbers: Vec<i64> = printed
        .lines()
        .filter_map(|line| line.split_whitespace().nth(1)?.parse().ok())
        .collect();
    Ok(<[i64; 4]>::try_from(numbers)
        .ok()
        .map(|[user, group, own_user, own_group]| ((user, group), (own_user, own_group))))
}

/// The kubelet puts a failed pull in the pod's status only at its next try, 10 s or more after its Event.
async fn failure_event(turn: &Turn, pod: &Pod, container: &str) -> Option<Fault> {
    let fields = format!(
        "type=Warning,involvedObject.uid={},involvedObject.fieldPath=spec.ephemeralContainers{{{container}}}",
        pod.metadata.uid.as_deref()?
    );
    let events = within_deadline(
        turn.user
            .api::<Event>(&turn.namespace)
            .list(&ListParams::default().fields(&fields).limit(8)),
    )
    .await
    .ok()?;
    let message = events
        .items
        .into_iter()
        .filter_map(|event| event.message)
        .max_by_key(String::len)?;
    Some(Fault::Terminal(
        Reason::CannotStart,
        format!("debug container {container} cannot start: {message}"),
    ))
}

fn is_allowed(image: &str, patterns: &[String]) -> bool {
    let matches = |pattern: &String| {
        pattern
            .strip_suffix('*')
            .map_or(image == pattern, |prefix| image.starts_with(prefix))
    };
    patterns.is_empty() || patterns.iter().any(matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_allowed_by_its_whole_name_or_by_a_starred_prefix() {
        let patterns = ["busybox:1".to_owned(), "registry.test/tools/*".to_owned()];
        let images = [
            "busybox:1",
            "busybox:1.36",
            "registry.test/tools/a:2",
            "registry.test/toolshed",
            "evil.test/registry.test/tools/a",
        ];
        assert_eq!(
            images.map(|image| is_allowed(image, &patterns)),
            [true, false, true, false, false]
        );
        assert!(is_allowed("anything", &[]));
    }
}
