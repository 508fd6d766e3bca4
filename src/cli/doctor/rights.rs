//! The check of the person's own rights.

use stepshell_access::{ApiError, Right, needs};
use stepshell_client::Client;
use stepshell_crds::StepRelease;

use super::finding::Finding;

/// `probe` is the answer to creating something in the namespace.
pub async fn check(client: &Client, probe: &Result<StepRelease, ApiError>) -> Finding {
    let user = client.actor.identity().user();
    let namespace = &client.namespace;
    // Rights can be held in a namespace that does not exist, so they would not show a typo.
    if probe.as_ref().is_err_and(ApiError::is_missing_namespace) {
        return Finding::fault(
            format!("there is no namespace {namespace}"),
            "name another, with -n",
        );
    }

    let mut needed = needs::ALL_ACTIONS.concat();
    needed.extend(needs::TO_FOLLOW);
    let lacking = match client.actor.browsing().lacking(namespace, &needed).await {
        Ok(lacking) => lacking,
        Err(error) => return Finding::unchecked(error),
    };
    if lacking.is_empty() {
        return Finding::Fine(format!("{user} can debug in {namespace}"));
    }
    let lacking: Vec<String> = lacking.iter().map(Right::to_string).collect();
    let quoted_user = shlex::try_quote(user).unwrap_or_default();
    Finding::fault(
        format!("in {namespace}, {user} may not: {}", lacking.join(", ")),
        format!(
            "kubectl -n {namespace} create rolebinding NAME --clusterrole stepshell-user \
             --user {quoted_user}"
        ),
    )
}
