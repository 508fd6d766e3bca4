//! Ending tidily on a signal.

use anyhow::bail;
use tokio::signal::unix::{SignalKind, signal};

/// Runs `work`, and drops it on a signal that would end the process, so that the caller can tidy up.
pub async fn unless_signalled<T, E: Into<anyhow::Error>>(
    work: impl Future<Output = Result<T, E>>,
) -> anyhow::Result<T> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    tokio::select! {
        result = work => return result.map_err(Into::into),
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        _ = hang_up.recv() => {}
    }
    bail!("interrupted")
}
