//! A `Direct` ShellSession: the record of an exec that the command line opens for itself.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use stepshell_client::{Client, Session};
use stepshell_crds::{ShellSession, ShellSessionSpec};

use super::signals::unless_signalled;

/// Runs `work` within a new session, which is closed however that ends.
///
/// The work is dropped if the session is ended from outside, or the person loses their right to exec.
pub async fn within_session<T>(
    client: &Client,
    spec: ShellSessionSpec,
    work: impl AsyncFnOnce(&Session, &Pod) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let draft = client.draft_session(spec);
    let name = draft.name_any();
    let session = match unless_signalled(client.open_session(draft)).await {
        Ok(session) => session,
        Err(error) => {
            client.delete::<ShellSession>(&name).await.ok();
            return Err(error);
        }
    };
    let result = unless_signalled(work_until_interrupted(&session, work)).await;
    // Its lifetime ends one that cannot be closed.
    client.close_session(&session).await.ok();
    result
}

async fn work_until_interrupted<T>(
    session: &Session,
    work: impl AsyncFnOnce(&Session, &Pod) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let pod = session.read_pod().await?;
    tokio::select! {
        result = work(session, &pod) => result,
        interruption = session.interruption() => Err(interruption.into()),
    }
}
