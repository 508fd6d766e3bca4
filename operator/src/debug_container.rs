//! Getting a running debug container beside a target container.

mod fit;

use k8s_openapi::api::core::v1::Pod;
use kube::Resource;
use stepshell_access::Action;
use stepshell_argo::entry::DEBUG_CONTAINER_PREFIX as NAME_PREFIX;
use stepshell_argo::pod;
use stepshell_crds::{Reason, short_hash};

pub(crate) use self::fit::left_out_paths;
use crate::fault::Fault;
use crate::turn::Turn;
use crate::{Context, Settings, container};

/// Returns its name once it runs. With no `image`, any running one of ours beside that target will do.
pub(crate) async fn ensure(
    context: &Context,
    turn: &Turn,
    pod: &Pod,
    target: &str,
    image: Option<&str>,
) -> Result<String, Fault> {
    let Settings { debug_image: default_image, allowed_debug_images: allowed, .. } = &context.settings;
    if let Some(image) = image.filter(|image| image != default_image && !is_allowed(image, allowed)) {
        let problem = format!(
            "image {image} is not allowed for debug containers here; use {default_image}, or one of: {}",
            allowed.join(", ")
        );
        return Err(Fault::Terminal(Reason::Forbidden, problem));
    }
    // Ephemeral containers cannot be removed, so the name comes from the request: a retry finds the first try's.
    let name = format!("{NAME_PREFIX}{}", short_hash(format!("{}/{target}", turn.uid).as_bytes(), 5));
    if pod::container_names(pod).contains(&name.as_str()) {
        return container::require_running(pod, &name).map(|()| name);
    }
    if let Some(running) = reusable(pod, target, image) {
        return Ok(running.to_owned());
    }
    let image = image.unwrap_or(default_image);
    if turn.user.add_ephemeral_container(pod, &fit::beside(pod, target, &name, image)?).await? {
        let entry = turn.audit_of(pod::name(pod), &name).with("target", target).with("image", image);
        let deed = format!("attached debug container {name}, from {image}, to {target}");
        context.auditor.record_on(pod.object_ref(&()), Action::DebugContainerAttached, &entry, &deed);
    }
    Err(Fault::Waiting(format!("starting debug container {name} from {image}")))
}

fn reusable<'a>(pod: &'a Pod, target: &str, image: Option<&str>) -> Option<&'a str> {
    let fitting = pod::ephemeral_containers(pod).iter().filter(|candidate| {
        candidate.name.starts_with(NAME_PREFIX)
            && candidate.target_container_name.as_deref() == Some(target)
            && image.is_none_or(|image| candidate.image.as_deref() == Some(image))
    });
    fitting.map(|candidate| candidate.name.as_str()).find(|name| pod::is_running(pod, name))
}

fn is_allowed(image: &str, patterns: &[String]) -> bool {
    let matches =
        |pattern: &String| pattern.strip_suffix('*').map_or(image == pattern, |prefix| image.starts_with(prefix));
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
        assert_eq!(images.map(|image| is_allowed(image, &patterns)), [true, false, true, false, false]);
        assert!(is_allowed("anything", &[]));
    }
}
