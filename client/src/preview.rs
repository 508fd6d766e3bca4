//! Showing what a DebugRun would submit, without starting it.

use jiff::Timestamp;
use serde_json::Value;
use stepshell_argo::rewrite::{self, AgentSettings, FetchError, PrepareError, Rewritten};
use stepshell_argo::{ArgoObject, debug_workflow_name};
use stepshell_crds::DebugRunSpec;

use crate::client::Client;
use crate::error::ClientError;

/// What the operator would know, and the caller has to tell.
pub struct Settings {
    /// Stands in for the run's UID, from which the copy's name is made.
    pub name_seed: String,
    pub requested_by: Option<String>,
    pub agent: AgentSettings,
    pub max_lifetime_seconds: i32,
    /// How long Argo keeps the finished copy.
    pub workflow_ttl_seconds: i32,
}

/// Previews a run of objects in the cluster, which are read in the user's name.
pub async fn from_cluster(
    client: &Client,
    spec: &DebugRunSpec,
    settings: Settings,
) -> Result<Rewritten, ClientError> {
    let fetch = |object: ArgoObject| async move {
        match client.fetch(&object).await {
            Ok(found) => Ok(found),
            Err(error) if error.is_not_found() => Err(FetchError::Absent(error.into())),
            Err(error) => Err(FetchError::Failed(error.into())),
        }
    };
    prepare(spec, settings, fetch).await
}

/// Previews a run of objects that were read from files. `find` looks one up in those.
pub async fn from_files(
    find: impl Fn(&ArgoObject) -> Option<Value>,
    spec: &DebugRunSpec,
    settings: Settings,
) -> Result<Rewritten, ClientError> {
    let fetch = |object: ArgoObject| {
        let found = find(&object).ok_or_else(|| {
            ClientError::invalid(format!(
                "the workflow refers to {object}; add the file that holds it, with -f"
            ))
        });
        std::future::ready(found.map_err(FetchError::Absent))
    };
    prepare(spec, settings, fetch).await
}

async fn prepare<Fetching: Future<Output = Result<Value, FetchError<ClientError>>>>(
    spec: &DebugRunSpec,
    settings: Settings,
    fetch: impl Fn(ArgoObject) -> Fetching,
) -> Result<Rewritten, ClientError> {
    let source = rewrite::source_of(spec).map_err(ClientError::invalid)?;
    let lifetime = spec
        .lifetime(settings.max_lifetime_seconds)
        .map_err(ClientError::invalid)?;
    let settings = rewrite::Settings {
        name: debug_workflow_name(&source.name, &settings.name_seed),
        requested_by: settings.requested_by,
        agent: settings.agent,
        now: Timestamp::now(),
        deadline_seconds: lifetime.as_secs(),
        ttl_seconds: settings.workflow_ttl_seconds,
    };
    match rewrite::prepare(spec, &settings, fetch).await {
        Ok(rewritten) => Ok(rewritten),
        Err(PrepareError::Fetch(error)) => Err(error),
        Err(PrepareError::Refused(why)) => Err(ClientError::invalid(why)),
    }
}
