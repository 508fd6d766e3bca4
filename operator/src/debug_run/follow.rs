//! Watching one run's workflow, pods and logs, as the run's identity.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube_runtime::WatchStreamExt;
use kube_runtime::watcher::{self, Event, watcher};
use stepshell_access::{ApiError, ContainerAddress, UserClient};
use stepshell_argo::pause::{self, Evidence, LogScanner, Pause};
use stepshell_argo::{Workflow, WorkflowState, labels, pod, trouble};
use stepshell_crds::{ObjectReference, Warning};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::RunReference;
use super::mirror::Mirror;

/// Each followed log holds a connection. The containers beyond this many wait for a turn.
const MAX_FOLLOWED_LOGS: usize = 256;
const LOG_RETRY_DELAY: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Seen {
    /// None until everything has been read once, so that a restart does not blank the status.
    pub picture: Option<Picture>,
    /// Why the picture may be out of date.
    pub obstacle: Option<ApiError>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Picture {
    /// None: it is gone.
    pub workflow: Option<WorkflowState>,
    pub has_handlers: bool,
    /// Why steps cannot come to their pause.
    pub troubles: Vec<Warning>,
    pub pauses: Vec<SeenPause>,
}

#[derive(Clone, Debug)]
pub(super) struct SeenPause {
    pub pod: Arc<Pod>,
    pub container: String,
    pub pause: Pause,
}

/// Every event compares every pause, and the mirror replaces a pod only when that changes.
impl PartialEq for SeenPause {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.pod, &other.pod)
            && (&self.container, self.pause) == (&other.container, other.pause)
    }
}

pub(super) struct Follower {
    seen: watch::Receiver<Seen>,
    _task: AbortOnDropHandle<()>,
}

impl Follower {
    pub fn start(
        user: UserClient,
        namespace: String,
        workflow: ObjectReference,
        uses_agent: bool,
        changed: mpsc::Sender<RunReference>,
        run: RunReference,
    ) -> Self {
        let (publish, seen) = watch::channel(Seen::default());
        let task = tokio::spawn(async move {
            let by_name =
                watcher::Config::default().fields(&format!("metadata.name={}", workflow.name));
            let by_label = watcher::Config::default().labels(&format!(
                "{}={}",
                labels::WORKFLOW,
                workflow.name
            ));
            let mut workflows = watcher(user.api::<Workflow>(&namespace), by_name)
                .default_backoff()
                .boxed();
            let mut pods = watcher(user.api::<Pod>(&namespace), by_label)
                .default_backoff()
                .boxed();
            let mut state = State::new(user, workflow.uid.unwrap_or_default());
            let mut log_changes = state.log_changed.subscribe();
            loop {
                tokio::select! {
                    Some(event) = workflows.next() => state.workflow_event(event, uses_agent),
                    Some(event) = pods.next() => state.pod_event(event),
                    _ = log_changes.changed() => {}
                }
                let latest = state.seen();
                if *publish.borrow() != latest {
                    publish.send_replace(latest);
                    changed.send(run.clone()).await.ok();
                }
            }
        });
        Self {
            seen,
            _task: AbortOnDropHandle::new(task),
        }
    }

    pub fn seen(&self) -> Seen {
        self.seen.borrow().clone()
    }
}

type LogReading = Option<Result<Evidence, ApiError>>;

struct LogReader {
    reading: watch::Receiver<LogReading>,
    _task: AbortOnDropHandle<()>,
}

struct State {
    user: UserClient,
    workflow_uid: String,
    workflows: Mirror<Workflow>,
    refused_pods: Vec<Warning>,
    /// Only those that are in trouble, or have a running container with a breakpoint.
    pods: Mirror<Pod>,
    /// By pod UID and container.
    logs: BTreeMap<(String, String), LogReader>,
    log_slots: Arc<Semaphore>,
    log_changed: watch::Sender<()>,
    has_read_everything: bool,
}

impl State {
    fn new(user: UserClient, workflow_uid: String) -> Self {
        Self {
            user,
            workflow_uid,
            workflows: Mirror::new(),
            refused_pods: Vec::new(),
            pods: Mirror::new(),
            logs: BTreeMap::new(),
            log_slots: Arc::new(Semaphore::new(MAX_FOLLOWED_LOGS)),
            log_changed: watch::Sender::new(()),
            has_read_everything: false,
        }
    }

    fn workflow_event(&mut self, event: watcher::Result<Event<Workflow>>, uses_agent: bool) {
        self.workflows.apply(event, |workflow| {
            workflow.metadata.uid.as_ref() == Some(&self.workflow_uid)
        });
        let nodes = self
            .workflows
            .objects
            .values()
            .flat_map(|workflow| workflow.nodes().unwrap_or_default());
        self.refused_pods = nodes
            .filter_map(|node| trouble::of_node(&node, uses_agent))
            .collect();
    }

    fn pod_event(&mut self, event: watcher::Result<Event<Pod>>) {
        self.pods.apply(event, |pod| {
            pod::belongs_to(pod, &self.workflow_uid)
                && (pause::candidates(pod).next().is_some() || trouble::of_pod(pod).is_some())
        });
        let mut previous = std::mem::take(&mut self.logs);
        for (uid, pod) in &self.pods.objects {
            for container in pause::candidates(pod) {
                let key = (uid.clone(), container.to_owned());
                let reader = previous
                    .remove(&key)
                    .unwrap_or_else(|| self.read_log(pod.clone(), container.to_owned()));
                self.logs.insert(key, reader);
            }
        }
    }

    fn read_log(&self, pod: Arc<Pod>, container: String) -> LogReader {
        let (publish, reading) = watch::channel(None);
        let (user, slots, changed) = (
            self.user.clone(),
            self.log_slots.clone(),
            self.log_changed.clone(),
        );
        let report = move |latest: Result<Evidence, ApiError>| {
            if publish.send_replace(Some(latest.clone())) != Some(latest) {
                changed.send_replace(());
            }
        };
        let task = tokio::spawn(async move {
            let namespace = pod.namespace().unwrap_or_default();
            let address = ContainerAddress {
                namespace: &namespace,
                pod: pod::name(&pod),
                container: &container,
            };
            loop {
                let mut log = LogScanner::new(&pod, &container);
                match read_until_settled(&user, address, &mut log, &slots, &report).await {
                    Ok(()) if log.is_settled() => return,
                    Ok(()) => {}
                    Err(error) => report(Err(error)),
                }
                tokio::time::sleep(LOG_RETRY_DELAY).await;
            }
        });
        LogReader {
            reading,
            _task: AbortOnDropHandle::new(task),
        }
    }

    fn seen(&mut self) -> Seen {
        let mut obstacle = self
            .workflows
            .obstacle
            .clone()
            .or_else(|| self.pods.obstacle.clone());
        let (mut pauses, mut logs_are_read) = (Vec::new(), true);
        for ((uid, container), reader) in &self.logs {
            match (&*reader.reading.borrow(), self.pods.objects.get(uid)) {
                (Some(Ok(evidence)), Some(pod)) => {
                    let pause = pause::current(pod, container, *evidence);
                    pauses.extend(pause.map(|pause| SeenPause {
                        pod: pod.clone(),
                        container: container.clone(),
                        pause,
                    }));
                }
                (Some(Err(error)), _) => obstacle = obstacle.or_else(|| Some(error.clone())),
                _ => logs_are_read = false,
            }
        }
        pauses.sort_by(|a, b| {
            (pod::name(&a.pod), &a.container).cmp(&(pod::name(&b.pod), &b.container))
        });
        self.has_read_everything |= self.workflows.is_listed
            && (self.pods.is_listed || self.pods.obstacle.is_some())
            && logs_are_read;
        let workflow = self.workflows.objects.values().next();
        let troubles = self
            .pods
            .objects
            .values()
            .filter_map(|pod| trouble::of_pod(pod))
            .chain(self.refused_pods.clone())
            .collect();
        let picture = Picture {
            troubles,
            has_handlers: workflow.is_some_and(|workflow| workflow.has_handlers()),
            workflow: workflow.map(|workflow| workflow.state().clone()),
            pauses,
        };
        Seen {
            picture: self.has_read_everything.then_some(picture),
            obstacle,
        }
    }
}

/// A followed log does not say where its backlog ends, so an empty one is only known from a plain read.
async fn read_until_settled(
    user: &UserClient,
    address: ContainerAddress<'_>,
    log: &mut LogScanner,
    slots: &Semaphore,
    report: &(impl Fn(Result<Evidence, ApiError>) + Sync),
) -> Result<(), ApiError> {
    user.read_log(address, |chunk| log.feed(chunk)).await?;
    report(Ok(log.evidence()));
    if !log.is_settled() {
        let _slot = slots.acquire().await;
        let scan = |chunk: &[u8]| {
            let flow = log.feed(chunk);
            report(Ok(log.evidence()));
            flow
        };
        user.follow_log(address, scan).await?;
    }
    Ok(())
}
