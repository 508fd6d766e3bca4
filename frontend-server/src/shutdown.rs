//! Stopping in good order: sessions are told to end, and the server waits until their ends are recorded.

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// The signal that this replica is stopping, and the tasks that it waits for. Clones share both.
#[derive(Clone, Default)]
pub(crate) struct Shutdown {
    signal: CancellationToken,
    tasks: TaskTracker,
}

impl Shutdown {
    pub fn has_begun(&self) -> bool {
        self.signal.is_cancelled()
    }

    /// Completes when the replica begins to stop.
    pub fn begun(&self) -> impl Future<Output = ()> + use<> {
        self.signal.clone().cancelled_owned()
    }

    /// Runs a task that the shutdown waits for.
    pub fn spawn(&self, task: impl Future<Output: Send> + Send + 'static) {
        self.tasks.spawn(task);
    }

    /// Runs a task that the shutdown waits for, and that cannot leave this worker's thread.
    pub fn spawn_local(&self, task: impl Future<Output = ()> + 'static) {
        actix_web::rt::spawn(self.tasks.track_future(task));
    }

    /// Gives the signal, and waits for the tasks.
    pub async fn drain(&self) {
        self.signal.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
