//! Creating one of our resources as the caller, and waiting for the operator's answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::api::PostParams;
use kube::core::DeserializeGuard;
use kube::{Api, Client, ResourceExt};
use kube_runtime::WatchStreamExt;
use kube_runtime::watcher::{self, Event, watcher};
use parking_lot::Mutex;
use stepshell_access::{Action, Auditor, within_deadline};
use stepshell_crds::{Progress, Reason, Request, RequestStatus};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::caller::Caller;
use crate::error::HttpError;

/// Time to pull a debug image, and about the longest that proxies let a request wait.
const ANSWER_DEADLINE: Duration = Duration::from_secs(60);

/// Lets a logout find the sessions that its login has asked for, and not yet claimed.
pub(crate) const LOGIN_LABEL: &str = "stepshell.io/login";

type Key = (String, String);
/// Each waiter's latest copy of its object. Dropping the sender tells it that the object was deleted.
type Waiters<K> = Arc<Mutex<HashMap<Key, watch::Sender<K>>>>;

/// One watch of a kind, shared by all who wait on an object of it. It keeps no other object.
pub(crate) struct Board<K> {
    waiters: Waiters<K>,
    readiness: watch::Receiver<Result<(), String>>,
    auditor: Auditor,
    _task: AbortOnDropHandle<()>,
}

impl<K: Request> Board<K> {
    pub fn start(own_account: Client, auditor: Auditor) -> Self {
        let waiters = Waiters::default();
        let (publish, readiness) =
            watch::channel(Err(format!("{}s have not been listed yet", K::kind(&()))));
        let task = tokio::spawn(deliver(own_account, waiters.clone(), publish));
        Self {
            waiters,
            readiness,
            auditor,
            _task: AbortOnDropHandle::new(task),
        }
    }

    pub fn readiness(&self) -> Result<(), String> {
        self.readiness.borrow().clone()
    }

    /// Creates the object, and returns once it is Ready. A failure comes back with the operator's words.
    pub async fn submit(
        &self,
        caller: &Caller,
        namespace: &str,
        mut object: K,
    ) -> Result<Tracked<K>, HttpError> {
        object.meta_mut().namespace = Some(namespace.to_owned());
        object.labels_mut().extend(
            caller
                .login
                .iter()
                .map(|login| (LOGIN_LABEL.to_owned(), login.id.clone())),
        );
        // Listen first: the operator can answer before the create returns.
        let tracked = self.track(&object)?;
        within_deadline(
            caller
                .client_for(&object)
                .api(namespace)
                .create(&PostParams::default(), &object),
        )
        .await?;
        self.auditor
            .record(Action::RequestCreated, &caller.audit_entry_for(&object));

        tracked.ready().await
    }

    /// Follows an object that exists. `read` runs after listening has begun, so no change is missed.
    pub async fn adopt(
        &self,
        object: &K,
        read: impl Future<Output = Result<K, HttpError>>,
    ) -> Result<Tracked<K>, HttpError> {
        let tracked = self.track(object)?;
        let fresh = read.await?;
        if let Some(waiter) = self
            .waiters
            .lock()
            .get(&tracked.key)
            .filter(|_| tracked.latest.has_changed().is_ok_and(|changed| !changed))
        {
            waiter.send_replace(fresh);
        }
        tracked.ready().await
    }

    fn track(&self, object: &K) -> Result<Tracked<K>, HttpError> {
        let (mut waiters, (publish, latest)) =
            (self.waiters.lock(), watch::channel(object.clone()));
        if waiters.contains_key(&key(object)) {
            return Err(HttpError::new(
                409,
                format!("{} is being opened by another request", object.name_any()),
            ));
        }
        waiters.insert(key(object), publish);
        Ok(Tracked {
            key: key(object),
            waiters: self.waiters.clone(),
            latest,
        })
    }
}

impl<K: Request> Tracked<K> {
    async fn ready(self) -> Result<Self, HttpError> {
        let mut tracked = self;
        let which = format!("{} {}", K::kind(&()), tracked.key.1);
        let answer = |object: &K| object.status().and_then(|status| answer(status.progress()));
        match tokio::time::timeout(ANSWER_DEADLINE, tracked.until(answer)).await {
            Ok(Some(answer)) => answer.map(|()| tracked),
            Ok(None) => Err(HttpError::new(
                409,
                format!("{which} was deleted before it was ready"),
            )),
            Err(_) => {
                let last = tracked
                    .latest()
                    .status()
                    .and_then(|status| status.progress().message.clone());
                let last = last.unwrap_or_else(|| {
                    "no operator has picked it up; check that stepshell's operator is running"
                        .to_owned()
                });
                Err(HttpError::new(
                    504,
                    format!(
                        "{which} is not ready after {ANSWER_DEADLINE:?}, and may yet go ahead: {last}"
                    ),
                ))
            }
        }
    }
}

pub(crate) struct Tracked<K> {
    key: Key,
    waiters: Waiters<K>,
    latest: watch::Receiver<K>,
}

impl<K: Clone> Tracked<K> {
    pub fn latest(&self) -> K {
        self.latest.borrow().clone()
    }

    /// The first thing that `found` finds in the object as it changes; none if it is deleted first.
    pub async fn until<T>(&mut self, found: impl Fn(&K) -> Option<T>) -> Option<T> {
        loop {
            if let Some(result) = found(&self.latest.borrow_and_update()) {
                return Some(result);
            }
            self.latest.changed().await.ok()?;
        }
    }
}

impl<K> Drop for Tracked<K> {
    fn drop(&mut self) {
        self.waiters.lock().remove(&self.key);
    }
}

fn key(object: &impl ResourceExt) -> Key {
    (object.namespace().unwrap_or_default(), object.name_any())
}

async fn deliver<K: Request>(
    own_account: Client,
    waiters: Waiters<K>,
    readiness: watch::Sender<Result<(), String>>,
) {
    let mut events = watcher(
        Api::<DeserializeGuard<K>>::all(own_account),
        watcher::Config::default(),
    )
    .default_backoff()
    .boxed();
    while let Some(event) = events.next().await {
        match event {
            Ok(
                Event::Apply(DeserializeGuard(Ok(object)))
                | Event::InitApply(DeserializeGuard(Ok(object))),
            ) => {
                if let Some(waiter) = waiters.lock().get(&key(&object)) {
                    waiter.send_replace(object);
                }
            }
            Ok(Event::Delete(object)) => drop(waiters.lock().remove(&key(&object))),
            Ok(Event::InitDone) => drop(readiness.send_replace(Ok(()))),
            Ok(_) => {}
            Err(error) => {
                tracing::warn!(kind = %K::kind(&()), %error, "cannot watch our resources; are the CRDs installed?");
                if matches!(error, watcher::Error::InitialListFailed(_)) {
                    drop(readiness.send_replace(Err(format!("cannot list {}s", K::kind(&())))));
                }
            }
        }
    }
}

fn answer(progress: &Progress) -> Option<Result<(), HttpError>> {
    let Err(condition) = progress.answer()? else {
        return Some(Ok(()));
    };
    let code = match condition.reason.parse() {
        Ok(Reason::Forbidden) => 403,
        Ok(Reason::NotFound) => 404,
        Ok(Reason::NotRunning | Reason::NotPaused) => 409,
        Ok(Reason::Invalid | Reason::CannotStart) => 422,
        Ok(Reason::GuardMissing | Reason::GuardChanged) => 503,
        Ok(Reason::TimedOut) => 504,
        _ => 500,
    };
    Some(Err(HttpError::new(code, &condition.message)))
}
