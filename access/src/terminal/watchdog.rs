//! A second exec that only waits for its input to end, which it does even if we are killed. It then hangs up every
//! process with the session's mark. It makes no new call, so it works after the user's rights have gone.

use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{Instant, interval_at, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Launch;
use crate::{ContainerAddress, Exec, ExecEvent, UserClient};

const HANG_UP_DEADLINE: Duration = Duration::from_secs(5);
const MISSED_PINGS: u32 = 3;

/// Dropping it hangs up.
pub struct Watchdog {
    release: DropGuard,
    is_deaf: CancellationToken,
    task: JoinHandle<()>,
}

impl Watchdog {
    /// It opens after the command has started, so as not to delay the first prompt.
    pub(super) fn start(
        user: UserClient,
        launch: &Launch<'_>,
        mark: String,
        has_started: CancellationToken,
    ) -> Self {
        let (released, is_deaf, interval) = (
            CancellationToken::new(),
            CancellationToken::new(),
            launch.ping_interval,
        );
        let [namespace, pod, container] = [
            launch.target.namespace,
            launch.target.pod,
            launch.target.container,
        ]
        .map(str::to_owned);
        let command = [launch.sh, "-c", include_str!("watchdog.sh"), &mark].map(str::to_owned);
        let (release, tell_deaf) = (released.clone().drop_guard(), is_deaf.clone());
        let task = tokio::spawn(async move {
            has_started.cancelled().await;
            let Exec {
                mut input,
                mut output,
            } = match user
                .open(
                    ContainerAddress {
                        namespace: &namespace,
                        pod: &pod,
                        container: &container,
                    },
                    &command,
                    false,
                )
                .await
            {
                Ok(exec) => exec,
                Err(error) => {
                    return tracing::warn!(pod, %error, "a terminal has no watchdog, so its processes may outlive it");
                }
            };
            // Nothing else uses this connection, so its pings are always answered, unless the way to the cluster is dead.
            let mut pings = interval_at(Instant::now() + interval, interval);
            loop {
                tokio::select! {
                    () = released.cancelled() => break,
                    event = output.next() => if matches!(event, ExecEvent::Ended(_)) { return },
                    _ = pings.tick() => {
                        if output.last_heard.elapsed() > interval * MISSED_PINGS {
                            return tell_deaf.cancel();
                        }
                        input.keep_alive().await;
                    }
                }
            }
            input.close().await;
            timeout(HANG_UP_DEADLINE, async {
                while !matches!(output.next().await, ExecEvent::Ended(_)) {}
            })
            .await
            .ok();
        });
        Self {
            release,
            is_deaf,
            task,
        }
    }

    /// Returns if the way to the cluster is dead.
    pub(super) async fn deafness(&self) {
        self.is_deaf.cancelled().await;
    }

    pub(super) fn call_off(self) {
        self.task.abort();
    }

    /// For a process that is about to exit: the watchdog may not even be open yet.
    pub async fn hang_up(self) {
        drop(self.release);
        timeout(HANG_UP_DEADLINE, self.task).await.ok();
    }
}
