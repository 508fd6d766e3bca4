//! Copying files on any image.

use stepshell_access::transfer::{Attempt, Transfer};
use stepshell_crds::ShellSessionSpec;

use crate::error::ClientError;

/// Tries a copy in the container itself and, if that lacks the tools, in a debug container beside it.
///
/// `attempt` opens a session with the spec that it is given, runs the command in it, and gives the
/// exec to [`Transfer::begin`]. It returns none if that finds no tools.
pub async fn copy_by_any_route<T, E: From<ClientError>>(
    transfer: &Transfer,
    pod: &str,
    container: Option<&str>,
    mut attempt: impl AsyncFnMut(ShellSessionSpec, Vec<String>) -> Result<Option<T>, E>,
) -> Result<T, E> {
    for Attempt { session, command } in transfer.attempts(pod, container) {
        if let Some(result) = attempt(session, command).await? {
            return Ok(result);
        }
    }
    Err(ClientError::NoCopyTools.into())
}
