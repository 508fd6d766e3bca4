//! The plain `OnFailure`: Argo holds every step at its end, and we let go of those that succeeded.

use std::collections::HashSet;

use futures::{StreamExt, stream};
use kube::ResourceExt;
use stepshell_argo::pod;
use stepshell_crds::{DebugRunStatus, Warning};

use super::follow::SeenPause;
use crate::Context;
use crate::fault::Fault;
use crate::step_release::write_marker;
use crate::turn::Turn;

const RELEASES_AT_ONCE: usize = 8;

/// By pod UID and container. A step takes a second to notice its marker, and needs only one.
pub(super) type Released = HashSet<(String, String)>;

/// Returns whether to try again soon. A step that we may not release becomes an ordinary pause.
pub(super) async fn successes(
    context: &Context,
    turn: &Turn,
    pauses: &mut [SeenPause],
    released: &mut Released,
    status: &mut DebugRunStatus,
) -> bool {
    let key = |seen: &SeenPause| (seen.pod.uid().unwrap_or_default(), seen.container.clone());
    *released = pauses
        .iter()
        .map(key)
        .filter(|held| released.contains(held))
        .collect();
    let due: Vec<(usize, SeenPause)> = pauses
        .iter()
        .cloned()
        .enumerate()
        .filter(|(_, seen)| seen.pause.is_passing() && !released.contains(&key(seen)))
        .collect();
    let release = |(index, seen): (usize, SeenPause)| async move {
        (
            index,
            write_marker(context, turn, &seen.pod, &seen.container, seen.pause.stage).await,
        )
    };
    let results: Vec<_> = stream::iter(due)
        .map(release)
        .buffer_unordered(RELEASES_AT_ONCE)
        .collect()
        .await;
    let mut is_unfinished = false;
    for (index, result) in results {
        match result {
            Ok(_) => drop(released.insert(key(&pauses[index]))),
            Err(Fault::Waiting(_) | Fault::Transient(_)) => is_unfinished = true,
            Err(Fault::Terminal(_, why)) => {
                pauses[index].pause.is_for_failure = false;
                Warning::new(
                    "CannotRelease",
                    format!(
                        "the step in pod {} succeeded, but stays paused: {why}",
                        pod::name(&pauses[index].pod)
                    ),
                )
                .add_to(&mut status.warnings);
            }
        }
    }
    if pauses
        .iter()
        .any(|seen| seen.pause.is_for_failure && seen.pause.exit_code.is_none())
    {
        Warning::new("ResultUnknown", "Argo did not tell how a command ended, as versions before 4.0 do not, so its step stays paused even if it succeeded").add_to(&mut status.warnings);
    }
    is_unfinished
}
