//! Writing the marker file that ends a step's pause.

use k8s_openapi::api::core::v1::Pod;
use kube::Resource;
use stepshell_access::{Action, Outcome};
use stepshell_argo::{agent, entry, pause, pod};
use stepshell_crds::{Reason, ReleaseRoute, Stage};

use crate::context::Context;
use crate::debug_container::{self, Purpose};
use crate::error::ReconcileError;
use crate::scope::Scope;

/// Creates the file named by its argument. A redirection needs no program but the shell.
const CREATE_FILE_SCRIPT: &str = r#": >> "$1""#;

#[derive(PartialEq)]
enum Creation {
    Done,
    NoShell,
}

/// Releases a container's pause, and writes the audit line for that. Writing a marker twice does no
/// harm.
pub(crate) async fn write(
    context: &Context,
    scope: &Scope,
    pod: &Pod,
    container: &str,
    stage: Stage,
) -> Result<ReleaseRoute, ReconcileError> {
    let path = pause::marker_path(container, stage);
    let route = create_by_any_route(context, scope, pod, container, &path).await?;
    let entry = scope
        .audit_of(pod::name(pod), container)
        .with("stage", stage)
        .with("via", route);
    context.auditor.record_on(
        pod.object_ref(&()),
        Action::StepReleased,
        &entry,
        &format!("released the {stage} pause of {container}"),
    );
    Ok(route)
}

/// Creates the file from the paused container or, if that has no shell, from a debug container.
/// Argo's own containers have no shell either.
async fn create_by_any_route(
    context: &Context,
    scope: &Scope,
    pod: &Pod,
    container: &str,
    path: &str,
) -> Result<ReleaseRoute, ReconcileError> {
    if create_file(scope, pod, container, path).await? == Creation::Done {
        return Ok(ReleaseRoute::Exec);
    }
    let wanted = debug_container::Wanted {
        pod,
        target: container,
        image: None,
        purpose: Purpose::WriteMarker,
    };
    let debug_container = debug_container::ensure(context, scope, &wanted).await?;
    if create_file(scope, pod, &debug_container, path).await? == Creation::Done {
        return Ok(ReleaseRoute::DebugContainer);
    }
    let problem = format!(
        "neither {container} nor debug container {debug_container} has sh; set --debug.image to an \
         image that has"
    );
    Err(ReconcileError::Terminal(Reason::CannotStart, problem))
}

async fn create_file(
    scope: &Scope,
    pod: &Pod,
    container: &str,
    path: &str,
) -> Result<Creation, ReconcileError> {
    let words = ["sh", "-c", CREATE_FILE_SCRIPT, "sh", path];
    let mut command = words.map(str::to_owned).to_vec();
    if agent::wraps(pod, container) {
        command = entry::command(pod, container, &command, entry::Banner::Hidden);
    }
    let address = scope.address(pod::name(pod), container);
    let (outcome, printed) = scope.user.run(address, &command).await?;
    match outcome {
        Outcome::Exited(0) => Ok(Creation::Done),
        Outcome::NoSuchProgram(_) => Ok(Creation::NoShell),
        // The executor makes the marker's folder a moment after its container starts.
        Outcome::Exited(_) => {
            let problem = format!("cannot write {path} yet: {:?}", printed.trim());
            Err(ReconcileError::Waiting(problem))
        }
        Outcome::Failed(message) => Err(ReconcileError::Transient(message)),
        Outcome::Lost => {
            let problem = format!("the connection to container {container} broke");
            Err(ReconcileError::Transient(problem))
        }
    }
}
