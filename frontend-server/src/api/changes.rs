//! Server-sent events that say when a workflow's view has changed. They carry no content, so a slow page skips ahead.

use std::convert::Infallible;
use std::future::ready;
use std::time::Duration;

use actix_web::web::Bytes;
use actix_web::{HttpResponse, web};
use futures::{Stream, StreamExt, stream};
use k8s_openapi::api::core::v1::Pod;
use kube::core::PartialObjectMeta;
use kube::{Api, Resource};
use kube_runtime::WatchStreamExt;
use kube_runtime::watcher::{Config, watcher};
use stepshell_argo::{WorkflowSummary, labels};
use stepshell_crds::DebugRun;

use super::common::ObjectPath;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::settings::ArgoSettings;
use crate::shutdown::Shutdown;

/// The browser then connects again, which checks the login afresh.
const LIFETIME: Duration = Duration::from_secs(300);
/// It keeps proxies from closing the stream, and finds a client that has gone.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const MAX_MERGED_CHANGES: usize = 1024;

pub(super) async fn of_workflow(
    argo: web::Data<ArgoSettings>,
    shutdown: web::Data<Shutdown>,
    caller: Caller,
    path: web::Path<ObjectPath>,
) -> Result<HttpResponse, HttpError> {
    argo.require_enabled()?;
    let (user, namespace, name) = (caller.client(), &*path.namespace, &*path.name);
    let workflow: WorkflowSummary = user
        .get(
            &stepshell_argo::ArgoKind::Workflow.collection(namespace),
            name,
        )
        .await?;
    let by_name = |name: &str| Config::default().fields(&format!("metadata.name={name}"));
    let run = super::records::run_of(&workflow.metadata)
        .map(|run| changes::<DebugRun>(user.api(namespace), by_name(run)).boxed());
    let pods = changes::<Pod>(
        user.api(namespace),
        Config::default().labels(&format!("{}={name}", labels::WORKFLOW)),
    )
    .boxed();
    let all = stream::select_all(
        [
            changes::<WorkflowSummary>(user.api(namespace), by_name(name)).boxed(),
            pods,
        ]
        .into_iter()
        .chain(run),
    );

    let events = all
        .ready_chunks(MAX_MERGED_CHANGES)
        .map(|_| "data: changed\n\n");
    let comments = stream::repeat(())
        .then(|()| tokio::time::sleep(KEEP_ALIVE))
        .map(|()| ":\n\n");
    let end = async move {
        tokio::select! {
            () = tokio::time::sleep(LIFETIME) => {}
            () = caller.login_expired() => {}
            () = shutdown.begun() => {}
        }
    };
    let body = stream::select(events, comments)
        .take_until(end)
        .map(|text| Ok::<_, Infallible>(Bytes::from_static(text.as_bytes())));
    Ok(HttpResponse::Ok()
        .content_type("text/event-stream")
        .insert_header(("x-accel-buffering", "no"))
        .streaming(body))
}

/// A watch that fails is silent: the page also refreshes on a timer, and its own read shows any refusal.
fn changes<K: Resource<DynamicType = ()> + Clone + std::fmt::Debug + Send + 'static>(
    api: Api<PartialObjectMeta<K>>,
    which: Config,
) -> impl Stream<Item = ()> + Send {
    watcher(api, which)
        .default_backoff()
        .touched_objects()
        .filter_map(|change| ready(change.ok().map(drop)))
}
