//! `stepshell doctor`. It tries each part as an ordinary user can, so it needs no right to read the installation.

use std::io::Write;
use std::time::Duration;

use anyhow::bail;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ListParams, PostParams};
use serde_json::Value;
use stepshell_access::{ApiError, Right, needs, random_token, within_deadline};
use stepshell_argo::{labels, pod};
use stepshell_crds::{ConditionType, ObjectReference, Requester, StepRelease, StepReleaseSpec};

use super::cluster::{Cluster, ClusterFlags};
use super::{Exit, as_text};

const OPERATOR_DEADLINE: Duration = Duration::from_secs(10);
const PROBE_TTL_SECONDS: i32 = 60;

enum Finding {
    Fine(String),
    /// Something works less well, or could not be checked.
    Doubt(String),
    Fault(String, String),
}

fn fault(problem: impl ToString, fix: &str) -> Finding {
    Finding::Fault(problem.to_string(), fix.to_owned())
}

fn unchecked(error: impl std::fmt::Display) -> Finding {
    Finding::Doubt(format!("could not be checked: {error}"))
}

pub async fn doctor(flags: ClusterFlags) -> anyhow::Result<()> {
    let cluster = Cluster::connect(flags).await?;
    let webhook_and_rights = async {
        let without_requester = try_creating(&cluster, None).await;
        (
            webhook(&without_requester),
            rights(&cluster, &without_requester).await,
        )
    };
    let (definitions, policy, operator, argo, (webhook, rights)) = tokio::join!(
        definitions(&cluster),
        policy(&cluster),
        operator(&cluster),
        argo(&cluster),
        webhook_and_rights
    );
    let findings = [
        ("CRDs", definitions),
        ("policy", policy),
        ("webhook", webhook),
        ("operator", operator),
        ("Argo", argo),
        ("your rights", rights),
    ];
    for (part, finding) in &findings {
        let line = match finding {
            Finding::Fine(words) => format!("ok    {part}: {words}"),
            Finding::Doubt(words) => format!("note  {part}: {words}"),
            Finding::Fault(problem, fix) => format!("FAULT {part}: {problem}\n      fix: {fix}"),
        };
        writeln!(std::io::stdout(), "{}", as_text(&line))?;
    }
    if findings
        .iter()
        .any(|(_, finding)| matches!(finding, Finding::Fault(..)))
    {
        bail!(Exit(1));
    }
    Ok(())
}

/// The kinds that a group serves.
async fn kinds(cluster: &Cluster, group: &str) -> Result<Vec<String>, ApiError> {
    match cluster
        .user
        .get::<Value>(&format!("/apis/{group}"), "v1alpha1")
        .await
    {
        Err(error) if error.is_not_found() => Ok(Vec::new()),
        answer => Ok(answer?["resources"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|resource| resource["kind"].as_str().map(str::to_owned))
            .collect()),
    }
}

async fn definitions(cluster: &Cluster) -> Finding {
    let served = match kinds(cluster, stepshell_crds::GROUP).await {
        Ok(served) => served,
        Err(error) => return unchecked(error),
    };
    let missing = Vec::from_iter(
        ["DebugRun", "ShellSession", "StepRelease"]
            .into_iter()
            .filter(|kind| !served.iter().any(|one| one == kind)),
    );
    if missing.is_empty() {
        Finding::Fine("all three are served".to_owned())
    } else {
        fault(
            format!("missing {}", missing.join(", ")),
            "install the chart, with crds.install true",
        )
    }
}

/// A release of a pod that does not exist, which can do nothing.
fn probe(requester: Option<Requester>) -> StepRelease {
    let name = format!("doctor-{}", random_token(12));
    StepRelease::new(
        &name,
        StepReleaseSpec {
            requester,
            pod_ref: ObjectReference::named(&name),
            ttl_seconds_after_finished: Some(PROBE_TTL_SECONDS),
            ..Default::default()
        },
    )
}

async fn try_creating(
    cluster: &Cluster,
    requester: Option<Requester>,
) -> Result<StepRelease, ApiError> {
    within_deadline(cluster.user.api(&cluster.namespace).create(
        &PostParams {
            dry_run: true,
            ..Default::default()
        },
        &probe(requester),
    ))
    .await
}

async fn policy(cluster: &Cluster) -> Finding {
    match try_creating(
        cluster,
        Some(Requester {
            user: format!("nobody-{}", random_token(12)),
            groups: Vec::new(),
        }),
    )
    .await
    {
        Ok(_) => fault(
            "a false requester is let in, so the operator acts on nothing",
            "delete any stepshell-guard policy and binding that is left, and run helm upgrade",
        ),
        Err(refusal) if refusal.message.contains("must be the caller") => {
            Finding::Fine("a false requester is refused".to_owned())
        }
        Err(error) => unchecked(error),
    }
}

fn webhook(without_requester: &Result<StepRelease, ApiError>) -> Finding {
    match without_requester {
        Ok(created) if created.spec.requester.is_some() => Finding::Fine("a missing requester is filled in".to_owned()),
        Err(error) if !error.message.contains("requester is missing") => unchecked(error),
        _ => Finding::Doubt(
            "it does not answer, so manifests must give spec.requester. To have it, set webhook.enabled, and let the API server reach the operator's port 9443".to_owned(),
        ),
    }
}

async fn operator(cluster: &Cluster) -> Finding {
    let created = match cluster
        .create(&probe(Some(cluster.user.identity().to_requester())))
        .await
    {
        Ok(created) => created,
        Err(error) => return unchecked(error),
    };
    let accepted = |probe: &StepRelease| {
        Some((
            probe
                .status
                .as_ref()?
                .progress
                .holds(ConditionType::Accepted),
            probe.status.as_ref()?.progress.message.clone()?,
        ))
    };
    let answer = tokio::time::timeout(OPERATOR_DEADLINE, cluster.until(&created, accepted)).await;
    cluster.delete(&created).await.ok();
    match answer {
        Ok(Ok((true, message))) if message.contains("cannot impersonate") => {
            fault(message, "add that name to the chart's impersonate values")
        }
        Ok(Ok((true, _))) => Finding::Fine("it acts in your name".to_owned()),
        Ok(Ok((false, message))) => fault(message, "an administrator has to do as that says"),
        Ok(Err(error)) => unchecked(error),
        Err(_) => fault(
            format!("no answer within {OPERATOR_DEADLINE:?}"),
            "read the status and log of the pods labelled app.kubernetes.io/component=operator in stepshell's namespace",
        ),
    }
}

/// Users cannot read the controller, but each step's pod names the executor's image.
async fn argo(cluster: &Cluster) -> Finding {
    if kinds(cluster, "argoproj.io")
        .await
        .is_ok_and(|served| !served.iter().any(|kind| kind == "Workflow"))
    {
        return Finding::Doubt("not installed, so only terminals and copies work".to_owned());
    }
    let steps = within_deadline(
        cluster
            .user
            .api::<Pod>(&cluster.namespace)
            .list(&ListParams::default().labels(labels::WORKFLOW).limit(20)),
    )
    .await;
    let newest = steps.ok().and_then(|steps| {
        steps
            .items
            .into_iter()
            .max_by_key(|step| step.metadata.creation_timestamp.clone())
    });
    let image = newest
        .and_then(|step| {
            pod::containers(&step)
                .iter()
                .find(|container| container.name == "wait")?
                .image
                .clone()
        })
        .unwrap_or_default();
    match image.split_once(":v").and_then(|(_, version)| {
        Some((
            version.split('@').next()?,
            version.split('.').next()?.parse::<u32>().ok()?,
        ))
    }) {
        Some((version, 4..)) => Finding::Fine(format!("version {version}")),
        Some((version, _)) => Finding::Doubt(format!(
            "version {version}: with agent: false it tells no exit codes, so OnFailure stops every step. Keep the agent on"
        )),
        None => Finding::Doubt(format!(
            "installed; no step's pod in {} tells its version",
            cluster.namespace
        )),
    }
}

async fn rights(cluster: &Cluster, attempt: &Result<StepRelease, ApiError>) -> Finding {
    let (user, namespace) = (cluster.user.identity().user(), &cluster.namespace);
    // A right can be held in a namespace that does not exist.
    if attempt.as_ref().is_err_and(ApiError::is_missing_namespace) {
        return fault(
            format!("there is no namespace {namespace}"),
            "name another, with -n",
        );
    }
    match cluster
        .user
        .lacking(
            namespace,
            &[&needs::ALL_ACTIONS.concat(), needs::TO_FOLLOW].concat(),
        )
        .await
    {
        Ok(lacking) if lacking.is_empty() => {
            Finding::Fine(format!("{user} can debug in {namespace}"))
        }
        Ok(lacking) => fault(
            format!(
                "in {namespace}, {user} may not: {}",
                Vec::from_iter(lacking.iter().map(Right::to_string)).join(", ")
            ),
            &format!(
                "kubectl -n {namespace} create rolebinding NAME --clusterrole stepshell-user --user {}",
                shlex::try_quote(user).unwrap_or_default()
            ),
        ),
        Err(error) => unchecked(error),
    }
}
