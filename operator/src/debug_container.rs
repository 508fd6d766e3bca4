//! Getting a running debug container beside a target container.
//!
//! A debug container is an ephemeral container with a shell and tools, which shares its target's
//! processes. `fit` shapes it after the target, and `ids` finds out whom it has to run as.

mod fit;
mod ids;

use k8s_openapi::api::core::v1::{EnvVar, Event, Pod};
use kube::Resource;
use kube::api::ListParams;
use stepshell_access::{Action, within_deadline};
use stepshell_argo::{entry, pod};
use stepshell_crds::{Reason, short_hash};

pub(crate) use self::fit::left_out_paths;
use self::ids::Ids;
use crate::container;
use crate::context::Context;
use crate::error::ReconcileError;
use crate::scope::Scope;
use crate::settings::Settings;

/// Names the user that a debug container was added for. It is not given to another, who would get
/// their image, and whatever they have left in it. Whoever may add such containers can forge it.
const OWNER_VARIABLE: &str = "STEPSHELL_ATTACHED_BY";
const NAME_SUFFIX_CHARS: usize = 5;
/// A container that cannot start has only a few distinct warnings.
const MAX_EVENTS_READ: u32 = 8;

/// The debug container that a request needs.
pub(crate) struct Wanted<'a> {
    pub pod: &'a Pod,
    /// The container that it goes beside.
    pub target: &'a str,
    /// With none, any of the user's running debug containers beside the target will do, and a new one
    /// gets the default image.
    pub image: Option<&'a str>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Any user may write a marker.
    WriteMarker,
    /// Only the target's own user and group may read its files and environment.
    ReadTargetsFiles,
}

/// Returns the name of a running debug container that is as wanted. If there is none, it adds one,
/// and returns `Waiting` until that runs.
pub(crate) async fn ensure(
    context: &Context,
    scope: &Scope,
    wanted: &Wanted<'_>,
) -> Result<String, ReconcileError> {
    if let Some(image) = wanted.image {
        require_allowed(image, &context.settings)?;
    }
    let known_ids = ids::of_container(wanted.pod, wanted.target);
    let first = ensure_running_as(context, scope, wanted, known_ids).await?;
    if known_ids.is_some() || wanted.purpose == Purpose::WriteMarker {
        return Ok(first);
    }
    // Only the target's image names its user, and only a process in the pod can tell who that is.
    // If the first debug container runs as someone else, a second one is needed.
    match ids::probe(scope, wanted.pod, &first).await? {
        Some(found) if found.target != found.debug_container => {
            ensure_running_as(context, scope, wanted, Some(found.target)).await
        }
        _ => Ok(first),
    }
}

/// Like `ensure`, for a debug container with these ids. With none, any will do.
async fn ensure_running_as(
    context: &Context,
    scope: &Scope,
    wanted: &Wanted<'_>,
    ids: Option<Ids>,
) -> Result<String, ReconcileError> {
    let owner = owner_variable(scope.user.identity().user());
    if let Some(running) = find_reusable(wanted, ids, &owner) {
        return Ok(running.to_owned());
    }
    let pod = wanted.pod;
    let target = wanted.target;
    let name = name_for(&scope.uid, target, ids);
    if pod::container_names(pod).contains(&name.as_str()) {
        require_started(scope, pod, &name).await?;
        return Ok(name);
    }

    let image = wanted.image.unwrap_or(&context.settings.debug_image);
    let mut container = fit::beside(pod, target, &name, image, ids)?;
    container.env = Some(vec![owner]);
    let was_added = scope.user.add_ephemeral_container(pod, &container).await?;
    if was_added {
        let entry = scope
            .audit_of(pod::name(pod), &name)
            .with("target", target)
            .with("image", image);
        context.auditor.record_on(
            pod.object_ref(&()),
            Action::DebugContainerAttached,
            &entry,
            &format!("attached debug container {name}, from {image}, to {target}"),
        );
    }
    let message = format!("starting debug container {name} from {image}");
    Err(ReconcileError::Waiting(message))
}

fn owner_variable(user: &str) -> EnvVar {
    EnvVar {
        name: OWNER_VARIABLE.to_owned(),
        value: Some(user.to_owned()),
        value_from: None,
    }
}

/// Finds this owner's newest running debug container that is as wanted.
fn find_reusable<'a>(wanted: &Wanted<'a>, ids: Option<Ids>, owner: &EnvVar) -> Option<&'a str> {
    let pod = wanted.pod;
    for candidate in pod::ephemeral_containers(pod).iter().rev() {
        let name = candidate.name.as_str();
        let has_target = entry::debug_target(pod, name) == Some(wanted.target);
        let has_image = wanted.image.is_none() || candidate.image.as_deref() == wanted.image;
        let has_ids = ids.is_none() || ids::of_container(pod, name) == ids;
        let has_owner = candidate.env.iter().flatten().any(|entry| entry == owner);
        if has_owner && has_target && has_image && has_ids && pod::is_running(pod, name) {
            return Some(name);
        }
    }
    None
}

/// Derives a debug container's name from its request. Ephemeral containers cannot be removed, so a
/// retry has to find the first try's, even if an earlier release made that: the seed's form stays.
fn name_for(request_uid: &str, target: &str, ids: Option<Ids>) -> String {
    let seed = match ids {
        Some(Ids { user, group }) => format!("{request_uid}/{target}/Some(({user}, {group}))"),
        None => format!("{request_uid}/{target}/None"),
    };
    let suffix = short_hash(seed.as_bytes(), NAME_SUFFIX_CHARS);
    format!("{}{suffix}", entry::DEBUG_CONTAINER_PREFIX)
}

/// Fails unless the debug container is running. While it seems to be starting, Events are asked
/// too: the kubelet puts a failed pull in the pod's status only at its next try, 10 s or more later.
async fn require_started(scope: &Scope, pod: &Pod, name: &str) -> Result<(), ReconcileError> {
    let result = container::require_running(pod, name);
    if matches!(result, Err(ReconcileError::Waiting(_)))
        && let Some(warning) = fullest_warning_event(scope, pod, name).await
    {
        let problem = format!("debug container {name} cannot start: {warning}");
        return Err(ReconcileError::Terminal(Reason::CannotStart, problem));
    }
    result
}

/// The longest message among the warnings about a debug container, if the user may list Events.
async fn fullest_warning_event(scope: &Scope, pod: &Pod, name: &str) -> Option<String> {
    let pod_uid = pod.metadata.uid.as_deref()?;
    let field_path = format!("spec.ephemeralContainers{{{name}}}");
    let selector =
        format!("type=Warning,involvedObject.uid={pod_uid},involvedObject.fieldPath={field_path}");
    let params = ListParams::default()
        .fields(&selector)
        .limit(MAX_EVENTS_READ);
    let api = scope.user.api::<Event>(&scope.namespace);
    let events = within_deadline(api.list(&params)).await.ok()?;
    let messages = events.items.into_iter().filter_map(|event| event.message);
    messages.max_by_key(String::len)
}

fn require_allowed(image: &str, settings: &Settings) -> Result<(), ReconcileError> {
    let default_image = &settings.debug_image;
    let patterns = &settings.allowed_debug_images;
    if image == default_image || is_allowed(image, patterns) {
        return Ok(());
    }
    let problem = format!(
        "image {image} is not allowed for debug containers here; use {default_image}, or one of: {}",
        patterns.join(", ")
    );
    Err(ReconcileError::Terminal(Reason::Forbidden, problem))
}

fn is_allowed(image: &str, patterns: &[String]) -> bool {
    let matches = |pattern: &String| match pattern.strip_suffix('*') {
        Some(prefix) => image.starts_with(prefix),
        None => image == pattern,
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

    #[test]
    fn a_request_gives_the_name_that_earlier_releases_gave() {
        let name = |seed: &str| format!("stepshell-{}", short_hash(seed.as_bytes(), 5));
        let ids = Ids { user: 7, group: 8 };
        assert_eq!(name_for("uid", "main", None), name("uid/main/None"));
        assert_eq!(
            name_for("uid", "main", Some(ids)),
            name("uid/main/Some((7, 8))")
        );
    }
}
