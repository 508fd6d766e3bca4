//! Opening a session: creating a ShellSession, or adopting one that exists.

use std::sync::Arc;
use std::time::Instant;

use kube::ResourceExt;
use stepshell_crds::{ShellSession, ShellSessionSpec};

use super::claimed::{Session, SessionContext};
use super::quotas::Quotas;
use crate::caller::Caller;
use crate::error::HttpError;

/// Opens [`Session`]s, within each user's quota.
pub(crate) struct Sessions {
    quotas: Arc<Quotas>,
    context: Arc<SessionContext>,
}

impl Sessions {
    pub fn new(quotas: Arc<Quotas>, context: SessionContext) -> Self {
        Self {
            quotas,
            context: Arc::new(context),
        }
    }

    /// Creates a ShellSession as the caller, and claims it once it is Ready.
    pub async fn create(
        &self,
        caller: &Caller,
        namespace: &str,
        spec: ShellSessionSpec,
    ) -> Result<Session, HttpError> {
        let permit = self.quotas.admit(caller.identity.user(), Instant::now())?;
        let client = caller.client(namespace);
        let ready = client.open_session(client.draft_session(spec)).await?;
        Session::claim(self.context.clone(), caller, ready, permit).await
    }

    /// Claims a ShellSession that was made another way, as with kubectl. It must come from [`find_own`].
    pub async fn adopt(
        &self,
        caller: &Caller,
        object: &ShellSession,
    ) -> Result<Session, HttpError> {
        let permit = self.quotas.admit(caller.identity.user(), Instant::now())?;
        let namespace = object.namespace().unwrap_or_default();
        let name = object.name_any();
        let read_again = find_own(caller, &namespace, &name);
        let client = caller.client(&namespace);
        let ready = client.adopt_session(object.clone(), read_again).await?;
        Session::claim(self.context.clone(), caller, ready, permit).await
    }
}

/// Reads a ShellSession that a client names, if it is the caller's own and one that we can serve.
pub(crate) async fn find_own(
    caller: &Caller,
    namespace: &str,
    name: &str,
) -> Result<ShellSession, HttpError> {
    let object: ShellSession = caller.client(namespace).get(name).await?;
    let requester = object.spec.requester.as_ref();
    if requester.is_none_or(|requester| requester.user != caller.identity.user()) {
        let message = format!("ShellSession {name} is someone else's; open one of your own");
        return Err(HttpError::new(403, message));
    }
    if let Some(why) = why_ended(&object) {
        let message = format!("ShellSession {name} has ended: {why}");
        return Err(HttpError::new(404, message));
    }
    if object.spec.is_direct() {
        let message =
            format!("ShellSession {name} is Direct, so only its own client connects to it");
        return Err(HttpError::new(403, message));
    }
    Ok(object)
}

/// Gives the last word of a session that its holder has closed or the operator has finished.
fn why_ended(session: &ShellSession) -> Option<&str> {
    let status = session.status.as_ref()?;
    if let Some(connection) = &status.connection
        && connection.closed_at.is_some()
    {
        return Some(connection.message.as_deref().unwrap_or_default());
    }
    if status.progress.finished_at.is_some() {
        return Some(status.progress.message.as_deref().unwrap_or_default());
    }
    None
}
