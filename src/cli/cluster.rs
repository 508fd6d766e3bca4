//! The command line's way to the cluster: the person's own kubeconfig, and our resources.

use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::Args;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::{DeleteParams, PostParams};
use kube_runtime::WatchStreamExt;
use kube_runtime::watcher::{self, Event};
use stepshell_access::{
    ApiError, ContainerAddress, Exec, OwnCredentials, UserClient, fresh_name, within_deadline,
};
use stepshell_argo::{ArgoKind, ArgoObject, entry};
use stepshell_crds::{
    Condition, RECORD_TTL_SECONDS, Reason, Request, RequestStatus, SessionClient, ShellSession,
    ShellSessionSpec,
};

use tokio::time::Instant;

use super::Refusal;

/// An operator answers within milliseconds; this outlasts a change of leader.
const PICK_UP_DEADLINE: Duration = Duration::from_secs(30);

/// With the watcher's back-off, this many take about two minutes: longer than a restart of the API server.
const OUTAGE_FAILURES: usize = 8;
const OUTAGE_WINDOW: Duration = Duration::from_secs(300);

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    /// The default is the context's
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,
    /// The default is $KUBECONFIG, or ~/.kube/config
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Impersonate this user
    #[arg(long = "as", value_name = "USER")]
    as_user: Option<String>,
    /// Impersonate this group too; may be repeated
    #[arg(long = "as-group", value_name = "GROUP", requires = "as_user")]
    as_groups: Vec<String>,
}

pub struct Cluster {
    pub user: UserClient,
    pub namespace: String,
}

/// A `Direct` ShellSession that is ready.
pub struct DirectSession {
    pub object: ShellSession,
    pub pod: Pod,
    pub container: String,
}

impl Cluster {
    pub async fn connect(flags: ClusterFlags) -> anyhow::Result<Self> {
        let ClusterFlags {
            namespace,
            context,
            kubeconfig,
            as_user,
            as_groups,
        } = flags;
        let (user, default_namespace) = OwnCredentials {
            kubeconfig,
            context,
            as_user,
            as_groups,
        }
        .connect()
        .await?;
        Ok(Self {
            user,
            namespace: namespace.unwrap_or(default_namespace),
        })
    }

    pub async fn create<K: Request>(&self, object: &K) -> anyhow::Result<K> {
        within_deadline(
            self.user
                .api(&self.namespace)
                .create(&PostParams::default(), object),
        )
        .await
        .map_err(|error| match error {
            error if error.is_not_found() && !error.is_missing_namespace() => {
                anyhow::anyhow!(
                    "stepshell is not installed in this cluster: it has no {}s",
                    K::kind(&())
                )
            }
            other => other.into(),
        })
    }

    /// Returns the object once the operator says that it is Ready, and the operator's words if it never will be.
    /// A mistyped one is deleted, so that its name is free for the next try.
    pub async fn submit<K: Request>(&self, object: &K) -> anyhow::Result<K> {
        let created = self.create(object).await?;
        let answer = |object: &K| {
            Some(
                object
                    .status()?
                    .progress()
                    .answer()?
                    .map(|()| object.clone())
                    .map_err(Condition::clone),
            )
        };
        let why = match self.until(&created, answer).await? {
            Ok(ready) => return Ok(ready),
            Err(why) => why,
        };
        let reason = why.reason.parse().ok();
        if matches!(reason, Some(Reason::Invalid | Reason::NotFound)) {
            self.delete(&created).await.ok();
        }
        Err(if reason == Some(Reason::Invalid) {
            Refusal(why.message).into()
        } else {
            anyhow::anyhow!(why.message)
        })
    }

    /// The first thing that `found` finds in the object as it changes. The operator bounds how long any stays pending.
    pub async fn until<K: Request, T>(
        &self,
        object: &K,
        mut found: impl FnMut(&K) -> Option<T>,
    ) -> anyhow::Result<T> {
        let which = format!("{} {}", K::kind(&()), object.name_any());
        let by_name =
            watcher::Config::default().fields(&format!("metadata.name={}", object.name_any()));
        let mut events =
            pin!(watcher::watcher(self.user.api::<K>(&self.namespace), by_name).default_backoff());
        let (mut is_picked_up, mut is_listed) = (object.status().is_some(), false);
        let (deadline, mut failures) = (Instant::now() + PICK_UP_DEADLINE, Vec::<Instant>::new());
        loop {
            let event = tokio::select! {
                event = events.next() => event.context("the watch ended")?,
                () = tokio::time::sleep_until(deadline), if !is_picked_up => bail!("no operator has picked up {which} within {PICK_UP_DEADLINE:?}; run 'stepshell doctor'"),
            };
            match event {
                Ok(Event::Init) => is_listed = false,
                Ok(Event::Apply(latest) | Event::InitApply(latest))
                    if latest.uid() == object.uid() =>
                {
                    (is_picked_up, is_listed) = (latest.status().is_some(), true);

                    if let Some(result) = found(&latest) {
                        return Ok(result);
                    }
                }
                Ok(Event::InitDone) if is_listed => {}
                Ok(_) => bail!("{which} was deleted"),
                Err(
                    watcher::Error::InitialListFailed(kube::Error::Api(refusal))
                    | watcher::Error::WatchStartFailed(kube::Error::Api(refusal)),
                ) if matches!(refusal.code, 401 | 403) => {
                    bail!(ApiError::from(kube::Error::Api(refusal)))
                }
                // A watch that has resumed does not say so, so an outage is many failures within a short time.
                Err(error) => {
                    failures.retain(|time| time.elapsed() < OUTAGE_WINDOW);
                    failures.push(Instant::now());
                    ensure!(
                        failures.len() < OUTAGE_FAILURES,
                        "lost sight of {which}, which may be going on: {error}"
                    );
                }
            }
        }
    }

    pub async fn delete<K: Request>(&self, object: &K) -> Result<(), ApiError> {
        within_deadline(
            self.user
                .api::<K>(&self.namespace)
                .delete(&object.name_any(), &DeleteParams::background()),
        )
        .await
        .map(drop)
    }

    /// Runs `work` within a session, which is deleted however that ends. Deleting it from outside ends the work.
    pub async fn in_session<T>(
        &self,
        spec: ShellSessionSpec,
        work: impl AsyncFnOnce(&DirectSession) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let requester = Some(self.user.identity().to_requester());
        let spec = ShellSessionSpec {
            requester,
            client: Some(SessionClient::Direct),
            ttl_seconds_after_finished: Some(RECORD_TTL_SECONDS),
            ..spec
        };
        let draft = ShellSession::new(&fresh_name(&spec.pod_ref.name), spec);
        let working = async {
            let object = self.submit(&draft).await?;
            let status = object.status.clone().unwrap_or_default();
            let pod = self
                .user
                .pod(
                    &self.namespace,
                    &object.spec.pod_ref.name,
                    status.pod_uid.as_deref(),
                )
                .await?;
            let session = DirectSession {
                object,
                pod,
                container: status.container.unwrap_or_default(),
            };
            let ended = |latest: &ShellSession| {
                latest
                    .status
                    .as_ref()
                    .filter(|status| status.is_final())?
                    .progress
                    .message
                    .clone()
            };
            tokio::select! {
                result = work(&session) => result,
                why = self.until(&session.object, ended) => bail!("{}", why?),
            }
        };
        let result = super::unless_signalled(working).await;
        // Its lifetime ends one that cannot be deleted.
        self.delete(&draft).await.ok();
        result
    }

    /// With no terminal.
    pub async fn exec(&self, session: &DirectSession, words: &[String]) -> Result<Exec, ApiError> {
        self.user
            .open(
                self.address(session),
                &entry::command(&session.pod, &session.container, words, false),
                false,
            )
            .await
    }

    pub fn address<'a>(&'a self, session: &'a DirectSession) -> ContainerAddress<'a> {
        ContainerAddress {
            namespace: &self.namespace,
            pod: &session.object.spec.pod_ref.name,
            container: &session.container,
        }
    }

    pub async fn fetch<T: serde::de::DeserializeOwned>(
        &self,
        object: ArgoObject,
    ) -> Result<T, ApiError> {
        self.user
            .get(&object.kind.collection(&self.namespace), &object.name)
            .await
            .map_err(|error| {
                if error.is_not_found() && object.kind != ArgoKind::ClusterWorkflowTemplate {
                    ApiError::new(
                        error.code,
                        format!("{error} in namespace {}", self.namespace),
                    )
                } else {
                    error
                }
            })
    }
}
