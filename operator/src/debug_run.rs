//! DebugRun: submits the debug workflow once, then reports on it until it ends or expires.

mod follow;
mod mirror;
mod pass;
mod report;
mod submit;

use std::collections::HashMap;
use std::sync::Arc;

use futures::{Stream, stream};
use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use kube_runtime::reflector::ObjectRef;
use parking_lot::Mutex;
use stepshell_crds::{DebugRun, DebugRunStatus, ObjectReference, Reason, whole_seconds};
use tokio::sync::mpsc;

use self::follow::{Follower, Seen};
use crate::Context;
use crate::driver::{Reconciler, Watched};
use crate::fault::Fault;
use crate::turn::Turn;

/// Followers wait when this is full; the controller drains it at once and merges repeats.
const CHANGE_QUEUE: usize = 256;
const RELEASE_RETRY: SignedDuration = SignedDuration::from_millis(500);

type RunReference = ObjectRef<Watched<DebugRun>>;

pub(crate) struct DebugRuns {
    context: Arc<Context>,
    /// By the run's UID.
    followers: Mutex<HashMap<String, (Follower, pass::Released)>>,
    changed: mpsc::Sender<RunReference>,
}

impl DebugRuns {
    /// Also returns the runs whose workflows or pods have changed.
    pub fn new(context: Arc<Context>) -> (Self, impl Stream<Item = RunReference> + Send + 'static) {
        let (changed, mut changes) = mpsc::channel(CHANGE_QUEUE);
        (
            Self {
                context,
                followers: Mutex::default(),
                changed,
            },
            stream::poll_fn(move |task| changes.poll_recv(task)),
        )
    }

    fn follow(
        &self,
        run: &DebugRun,
        workflow: &ObjectReference,
        turn: &Turn,
    ) -> (Seen, pass::Released) {
        let mut followers = self.followers.lock();
        let (follower, released) = followers.entry(turn.uid.clone()).or_insert_with(|| {
            let reference = ObjectRef::new(&run.name_any()).within(&turn.namespace);
            (
                Follower::start(
                    turn.user.clone(),
                    turn.namespace.clone(),
                    workflow.clone(),
                    run.spec.uses_agent(),
                    self.changed.clone(),
                    reference,
                ),
                pass::Released::new(),
            )
        });
        (follower.seen(), released.clone())
    }
}

impl Reconciler for DebugRuns {
    type Kind = DebugRun;

    async fn advance(
        &self,
        run: &DebugRun,
        status: &mut DebugRunStatus,
        turn: &Turn,
    ) -> Result<Option<Timestamp>, Fault> {
        let settings = &self.context.settings;
        // Once the workflow carries a deadline, a new maximum does not move it.
        let expires_at = match &status.expires_at {
            Some(time) => time.0,
            None => {
                turn.created
                    + run
                        .spec
                        .lifetime(settings.max_lifetime_seconds)
                        .map_err(|problem| Fault::Terminal(Reason::Invalid, problem))?
            }
        };
        status.expires_at = Some(whole_seconds(expires_at));
        if turn.now >= expires_at {
            report::expired(status, turn.now);
            return Ok(None);
        }
        let Some(workflow) = status.workflow.clone() else {
            return submit::once(&self.context, run, status, turn, expires_at)
                .await
                .map(|()| Some(expires_at));
        };
        let (mut seen, mut released) = self.follow(run, &workflow, turn);
        let mut look_again = expires_at;
        if let Some(picture) = &mut seen.picture {
            if pass::successes(
                &self.context,
                turn,
                &mut picture.pauses,
                &mut released,
                status,
            )
            .await
            {
                look_again = turn.now + RELEASE_RETRY;
            }
            self.followers
                .lock()
                .entry(turn.uid.clone())
                .and_modify(|(_, kept)| *kept = released);
            picture.pauses.retain(|seen| !seen.pause.is_passing());
        }
        let shell_pages = settings
            .base_url
            .as_ref()
            .map(|base| format!("{base}/shell/{}", turn.namespace));
        report::progress(status, &run.spec, &seen, shell_pages.as_deref(), turn.now)?;
        Ok(Some(look_again))
    }

    fn retain(&self, keep: impl Fn(&str) -> bool) {
        self.followers.lock().retain(|uid, _| keep(uid));
    }
}
