//! Getting a running debug container beside a target container.

mod fit;

use k8s_openapi::api::core::v1::Pod;
use stepshell_argo::pod;
use stepshell_crds::short_hash;

pub(crate) use self::fit::left_out_paths;
use crate::driver::Turn;
use crate::fault::Fault;
use crate::{Context, container};

const NAME_PREFIX: &str = "stepshell-";

/// Returns its name once it runs. With no `image`, any running one of ours beside that target will do.
pub(crate) async fn ensure(
    context: &Context,
    turn: &Turn,
    pod: &Pod,
    target: &str,
    image: Option<&str>,
) -> Result<String, Fault> {
    // Ephemeral containers cannot be removed, so the name comes from the request: a retry finds the first try's.
    let name = format!("{NAME_PREFIX}{}", short_hash(format!("{}/{target}", turn.uid).as_bytes(), 5));
    if pod::container_names(pod).contains(&name.as_str()) {
        return container::require_running(pod, &name).map(|()| name);
    }
    if let Some(running) = reusable(pod, target, image) {
        return Ok(running.to_owned());
    }
    let image = image.unwrap_or(&context.settings.debug_image);
    turn.user.add_ephemeral_container(pod, &fit::beside(pod, target, &name, image)?).await?;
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
