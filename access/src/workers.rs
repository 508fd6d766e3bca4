//! Running long computations off the async threads, so that one tenant's input stalls nobody else.
//!
//! A tenant's jobs run one after another. So with several threads, another tenant finds one free.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::allowance::Allowance;

/// Each job may take a core and a good part of the pod's memory.
const THREADS: usize = 2;

pub struct Workers {
    jobs: Allowance,
    threads: Arc<Semaphore>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum JobError {
    #[error("too many jobs are under way")]
    TooMany,
    /// The job panicked, or the process is stopping.
    #[error("{0}")]
    Lost(String),
}

impl Workers {
    /// `jobs_per_tenant` counts those that wait, and the one that runs.
    pub fn new(jobs_per_tenant: usize) -> Self {
        Self {
            jobs: Allowance::new(jobs_per_tenant),
            threads: Arc::new(Semaphore::new(THREADS)),
        }
    }

    /// Runs a job on a thread of its own, once it is the tenant's turn. The job may also wait for I/O.
    pub async fn run<T: Send + 'static>(
        &self,
        tenant: &str,
        job: impl AsyncFnOnce() -> T + Send + 'static,
    ) -> Result<T, JobError> {
        let share = self.jobs.take(tenant).await.ok_or(JobError::TooMany)?;
        let turn = share.into_turn().await;
        let thread = self.threads.clone().acquire_owned().await.map_err(lost)?;
        let runtime = Handle::current();
        let running = tokio::task::spawn_blocking(move || {
            let result = runtime.block_on(job());
            // A job goes on when its caller gives up, so it is the job that holds these.
            drop(thread);
            drop(turn);
            result
        });
        running.await.map_err(lost)
    }
}

fn lost(cause: impl ToString) -> JobError {
    JobError::Lost(cause.to_string())
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::mpsc;

    use futures::poll;

    use super::*;

    /// The test has one async thread, so a job that blocked it would hang the test.
    #[tokio::test]
    async fn a_stuck_job_holds_up_only_its_own_tenant_even_when_abandoned() {
        let workers = Workers::new(2);
        let (unstick, stuck) = mpsc::channel::<()>();
        let mut first = Box::pin(workers.run("alice", async move || stuck.recv()));
        assert!(poll!(&mut first).is_pending());
        drop(first);

        let mut second = pin!(workers.run("alice", async || 2));
        assert!(poll!(&mut second).is_pending());
        let third = workers.run("alice", async || 3).await;
        assert_eq!(third, Err(JobError::TooMany));
        assert_eq!(workers.run("bob", async || 4).await, Ok(4));
        assert!(poll!(&mut second).is_pending());

        unstick.send(()).unwrap();
        assert_eq!(second.await, Ok(2));
    }
}
