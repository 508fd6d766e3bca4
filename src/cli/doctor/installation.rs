//! The checks of stepshell's CRDs, policy and webhook.

use stepshell_access::{ApiError, random_token};
use stepshell_client::Client;
use stepshell_crds::{Requester, StepRelease};

use super::finding::Finding;
use super::probes;

pub async fn check_definitions(client: &Client) -> Finding {
    let served = match probes::served_kinds(client, stepshell_crds::GROUP).await {
        Ok(served) => served,
        Err(error) => return Finding::unchecked(error),
    };
    let mut missing = vec!["DebugRun", "ShellSession", "StepRelease"];
    missing.retain(|kind| !served.iter().any(|served_kind| served_kind == kind));
    if missing.is_empty() {
        return Finding::Fine("all three are served".to_owned());
    }
    Finding::fault(
        format!("missing {}", missing.join(", ")),
        "install the chart, with crds.install true",
    )
}

pub async fn check_policy(client: &Client) -> Finding {
    let someone_else = Requester {
        user: format!("nobody-{}", random_token(12)),
        groups: Vec::new(),
    };
    match probes::dry_run(client, Some(someone_else)).await {
        Ok(_) => Finding::fault(
            "a false requester is let in, so the operator acts on nothing",
            "delete any stepshell-guard policy and binding that is left, and run helm upgrade",
        ),
        Err(refusal) if refusal.message.contains("must be the caller") => {
            Finding::Fine("a false requester is refused".to_owned())
        }
        Err(error) => Finding::unchecked(error),
    }
}

/// Judges the webhook by what became of a request with no requester.
pub fn check_webhook(without_requester: &Result<StepRelease, ApiError>) -> Finding {
    match without_requester {
        Ok(admitted) if admitted.spec.requester.is_some() => {
            Finding::Fine("a missing requester is filled in".to_owned())
        }
        Err(error) if !error.message.contains("requester is missing") => Finding::unchecked(error),
        _ => Finding::Doubt(
            "it does not answer, so manifests must give spec.requester. To have it, set \
             webhook.enabled, and let the API server reach the operator's webhook.port, 9443 by default"
                .to_owned(),
        ),
    }
}
