//! The checks of stepshell's own parts.

use std::time::Duration;

use kube::ResourceExt;
use stepshell_access::{ApiError, random_token};
use stepshell_client::Client;
use stepshell_crds::{ConditionType, Requester, StepRelease};

use super::finding::Finding;
use super::probes;

const OPERATOR_DEADLINE: Duration = Duration::from_secs(10);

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
             webhook.enabled, and let the API server reach the operator's port 9443"
                .to_owned(),
        ),
    }
}

/// Creates a harmless request, and judges the operator by its first answer.
pub async fn check_operator(client: &Client) -> Finding {
    let probe = probes::harmless_release(Some(client.requester()));
    let probe = match client.create(probe).await {
        Ok(probe) => probe,
        Err(error) => return Finding::unchecked(error),
    };
    let answer = tokio::time::timeout(OPERATOR_DEADLINE, probe.until(judge_answer)).await;
    client
        .delete::<StepRelease>(&probe.object().name_any())
        .await
        .ok();
    match answer {
        Ok(Ok(finding)) => finding,
        Ok(Err(error)) => Finding::unchecked(error),
        Err(_) => Finding::fault(
            format!("no answer within {OPERATOR_DEADLINE:?}"),
            "read the status and log of the pods labelled app.kubernetes.io/component=operator \
             in stepshell's namespace",
        ),
    }
}

/// None until the operator has said something about the probe.
fn judge_answer(probe: &StepRelease) -> Option<Finding> {
    let progress = &probe.status.as_ref()?.progress;
    let message = progress.message.as_deref()?;
    let finding = if !progress.holds(ConditionType::Accepted) {
        Finding::fault(message, "an administrator has to do as that says")
    } else if message.contains("cannot impersonate") {
        Finding::fault(message, "add that name to the chart's impersonate values")
    } else {
        Finding::Fine("it acts in your name".to_owned())
    };
    Some(finding)
}
