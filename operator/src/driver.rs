//! The reconcile loop that all kinds share. No reconciler runs unless the guard vouches for its object.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{Stream, StreamExt};
use jiff::{SignedDuration, Timestamp};
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::core::DeserializeGuard;
use kube::core::error_boundary::InvalidObject;
use kube::{Api, Resource, ResourceExt};
use kube_runtime::controller::{self, Action};
use kube_runtime::reflector::{ObjectRef, Store};
use kube_runtime::{Controller, watcher};
use serde_json::{Value, json};
use stepshell_access::{ApiError, within_deadline};
use stepshell_crds::{ConditionType, Progress, Reason, Request, RequestStatus};
use tokio_util::sync::CancellationToken;

use crate::Context;
use crate::fault::Fault;
use crate::turn::Turn;

/// Reconciles mostly wait on the API server; this many keep a burst moving without flooding it.
const CONCURRENCY: u16 = 32;
const RETRY_AFTER_OWN_CALL: Duration = Duration::from_secs(2);
const SWEEP_INTERVAL: Duration = Duration::from_secs(5);

/// One object that does not parse must not stop the watch of all the others.
pub(crate) type Watched<K> = DeserializeGuard<K>;

pub(crate) trait Reconciler: Send + Sync + 'static {
    type Kind: Request;

    /// Takes the next step. Returns when to look again, if nothing changes before then.
    fn advance(
        &self,
        object: &Self::Kind,
        status: &mut <Self::Kind as Request>::Status,
        turn: &Turn,
    ) -> impl Future<Output = Result<Option<Timestamp>, Fault>> + Send;

    /// Whether the next step can make a call in the requester's name. Only then is the guard read afresh.
    fn may_impersonate(_status: &<Self::Kind as Request>::Status) -> bool {
        true
    }

    /// Stops any background work on objects for which `keep`, given a UID, is false.
    fn retain(&self, _keep: impl Fn(&str) -> bool) {}
}

pub(crate) async fn run<R: Reconciler>(
    reconciler: R,
    changes: impl Stream<Item = ObjectRef<Watched<R::Kind>>> + Send + 'static,
    context: Arc<Context>,
    shutdown: CancellationToken,
) {
    let controller = Controller::new(
        Api::<Watched<R::Kind>>::all(context.own_account.clone()),
        watcher::Config::default(),
    )
    .with_config(controller::Config::default().concurrency(CONCURRENCY))
    .reconcile_on(changes)
    .reconcile_all_on(context.guard.changes())
    .graceful_shutdown_on(shutdown.cancelled_owned());
    let store = controller.store();
    let driver = Arc::new(Driver {
        reconciler,
        context,
    });
    let results = controller.run(
        |watched, driver: Arc<Driver<R>>| async move {
            match &watched.0 {
                Ok(object) => {
                    let started = Instant::now();
                    let result = driver.reconcile(object).await;
                    driver.context.metrics.reconciled(
                        &R::Kind::kind(&()),
                        result.is_ok(),
                        started.elapsed(),
                    );
                    result
                }
                Err(invalid) => driver.reject(invalid).await,
            }
        },
        |_, _, _| Action::requeue(RETRY_AFTER_OWN_CALL),
        driver.clone(),
    );
    let reconciling = results.for_each(|result| async move {
        match result {
            Ok(_) | Err(controller::Error::ObjectNotFound(_)) => {}
            Err(controller::Error::ReconcilerFailed(error, object)) => {
                tracing::warn!(%object, %error, "reconcile failed")
            }
            Err(controller::Error::QueueError(error)) => {
                tracing::warn!(%error, "cannot watch our resources; are the CRDs installed?")
            }
            Err(error) => tracing::warn!(%error, "the controller failed"),
        }
    });
    tokio::select! {
        () = reconciling => {}
        () = driver.forget_deleted_objects(store) => {}
    }
}

struct Driver<R> {
    reconciler: R,
    context: Arc<Context>,
}

impl<R: Reconciler> Driver<R> {
    async fn reconcile(&self, object: &R::Kind) -> Result<Action, ApiError> {
        let mut status = object.status().cloned().unwrap_or_default();
        if object.meta().deletion_timestamp.is_some() || status.is_final() {
            self.forget(object);
            return self.delete_when_due(object, status.progress()).await;
        }
        let verdict = match self.context.guard.last_seen() {
            Ok(guard) if !R::may_impersonate(&status) => Ok(guard),
            _ => self.context.guard.verdict().await?,
        };
        let now = Timestamp::now();
        let created = object.creation_timestamp().map_or(now, |time| time.0);
        let progress = status.progress_mut();
        progress.observed_generation = object.meta().generation;
        let outcome = match verdict {
            Err(problem) => {
                self.forget(object);
                progress.set(
                    ConditionType::Accepted,
                    false,
                    Reason::GuardMissing,
                    &problem,
                    now,
                );
                progress.set(
                    ConditionType::Stalled,
                    true,
                    Reason::GuardMissing,
                    &problem,
                    now,
                );
                progress.say(&problem);
                Ok(None)
            }
            Ok(guard) if !guard.vouches_for(object.meta()) => {
                let problem = "the admission policy is newer than this object, so its requester cannot be trusted; create it again";
                progress.set(
                    ConditionType::Accepted,
                    false,
                    Reason::GuardChanged,
                    problem,
                    now,
                );
                Err(Fault::Terminal(Reason::GuardChanged, problem.to_owned()))
            }
            Ok(_) => self.advance(object, &mut status, created, now).await,
        };
        let action = match outcome {
            Ok(Some(time)) => requeue_at(time, now),
            Ok(None) => Action::await_change(),
            Err(fault) => {
                fault.record(&mut status, now);
                Action::requeue(retry_delay(now.duration_since(created)))
            }
        };
        self.write_status(object, &status).await?;
        Ok(action)
    }

    async fn advance(
        &self,
        object: &R::Kind,
        status: &mut <R::Kind as Request>::Status,
        created: Timestamp,
        now: Timestamp,
    ) -> Result<Option<Timestamp>, Fault> {
        let turn = Turn::begin(&self.context, object, created, now).await?;
        let acting = format!("acting as {}", turn.user.identity().user());
        status
            .progress_mut()
            .set(ConditionType::Accepted, true, Reason::Vouched, &acting, now);
        self.reconciler.advance(object, status, &turn).await
    }

    /// Its status cannot be read either. Dated by its creation, the verdict is the same each time, and so is written once.
    async fn reject(
        &self,
        InvalidObject { error, metadata }: &InvalidObject,
    ) -> Result<Action, ApiError> {
        let mut status = <R::Kind as Request>::Status::default();
        status.progress_mut().observed_generation = metadata.generation;
        let problem = format!(
            "this object cannot be read: {error}. Put a large amount in quotes, and create it again"
        );
        let created = metadata
            .creation_timestamp
            .as_ref()
            .map(|time| time.0)
            .unwrap_or_default();
        Fault::Terminal(Reason::Invalid, problem).record(&mut status, created);
        let patch = Patch::Merge(
            json!({"metadata": {"resourceVersion": metadata.resource_version}, "status": status}),
        );
        let objects = Api::<Watched<R::Kind>>::namespaced(
            self.context.own_account.clone(),
            metadata.namespace.as_deref().unwrap_or_default(),
        );
        let name = metadata.name.as_deref().unwrap_or_default();
        unless_overtaken(
            within_deadline(objects.patch_status(name, &PatchParams::default(), &patch)).await,
        )?;
        Ok(Action::await_change())
    }

    /// Compare-and-swap: a reconcile that worked from a stale copy writes nothing, and the watch brings the fresh one.
    async fn write_status(
        &self,
        object: &R::Kind,
        status: &<R::Kind as Request>::Status,
    ) -> Result<(), ApiError> {
        if object.status() == Some(status) {
            return Ok(());
        }
        let patch = json!({"metadata": {"resourceVersion": object.resource_version()}, "status": replacing(json!(object.status()), json!(status))});
        let written = within_deadline(self.api(object).patch_status(
            &object.name_any(),
            &PatchParams::default(),
            &Patch::Merge(patch),
        ))
        .await;
        if let Some(finished) = status
            .progress()
            .condition(ConditionType::Finished)
            .filter(|_| written.is_ok())
        {
            self.context
                .metrics
                .finished(&R::Kind::kind(&()), &finished.reason);
        }
        unless_overtaken(written)
    }

    async fn delete_when_due(
        &self,
        object: &R::Kind,
        progress: &Progress,
    ) -> Result<Action, ApiError> {
        let (Some(ttl), Some(finished), None) = (
            object.ttl_seconds_after_finished(),
            &progress.finished_at,
            &object.meta().deletion_timestamp,
        ) else {
            return Ok(Action::await_change());
        };
        let (due, now) = (
            finished.0 + SignedDuration::from_secs(ttl.into()),
            Timestamp::now(),
        );
        if now < due {
            return Ok(requeue_at(due, now));
        }
        // Without the guard, anyone could have written the status that says that it finished.
        if self.context.guard.verdict().await?.is_ok() {
            let unchanged = Preconditions {
                uid: object.uid(),
                resource_version: object.resource_version(),
            };
            unless_overtaken(
                within_deadline(self.api(object).delete(
                    &object.name_any(),
                    &DeleteParams::background().preconditions(unchanged),
                ))
                .await,
            )?;
        }
        Ok(Action::await_change())
    }

    fn forget(&self, object: &R::Kind) {
        self.reconciler
            .retain(|uid| object.meta().uid.as_deref() != Some(uid));
    }

    /// We hold no finalizer, so a deleted object is never reconciled again.
    async fn forget_deleted_objects(&self, store: Store<Watched<R::Kind>>) {
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            let living = OnceCell::new();
            let uids = || {
                HashSet::<String>::from_iter(store.state().iter().filter_map(|object| object.uid()))
            };
            self.reconciler
                .retain(|uid| living.get_or_init(uids).contains(uid));
        }
    }

    fn api(&self, object: &R::Kind) -> Api<R::Kind> {
        Api::namespaced(
            self.context.own_account.clone(),
            &object.namespace().unwrap_or_default(),
        )
    }
}

fn unless_overtaken<T>(result: Result<T, ApiError>) -> Result<(), ApiError> {
    match result {
        Err(error) if !error.is_conflict() && !error.is_not_found() => Err(error),
        _ => Ok(()),
    }
}

/// A merge patch that also removes the fields that `new` no longer has.
fn replacing(old: Value, mut new: Value) -> Value {
    if let (Value::Object(old), Value::Object(new)) = (old, &mut new) {
        for (field, _) in old {
            new.entry(field).or_insert(Value::Null);
        }
    }
    new
}

/// The runtime's timers refuse very long delays, and a TTL can be decades.
fn requeue_at(time: Timestamp, now: Timestamp) -> Action {
    Action::requeue(
        time.duration_since(now)
            .clamp(SignedDuration::ZERO, SignedDuration::from_hours(24))
            .unsigned_abs(),
    )
}

/// Someone is waiting on a young object; an old one that still fails need not hammer the API server.
fn retry_delay(age: SignedDuration) -> Duration {
    (age.unsigned_abs() / 10).clamp(Duration::from_millis(200), Duration::from_secs(15))
}
