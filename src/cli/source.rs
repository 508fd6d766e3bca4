//! The argument that names what to run again, in the forms that people have at hand: a name, a pod's
//! name, `@latest`, or a link from stepshell's page or Argo's.

mod parse;

use anyhow::bail;
use stepshell_argo::{ArgoKind, ArgoObject};
use stepshell_client::{Client, Step};

use self::parse::Named;
pub use self::parse::{SourceArgument, source_argument};
use super::cluster::ClusterFlags;
use super::exit::Refusal;
use super::messages::say;

/// What the argument turned out to name.
pub struct Source {
    pub object: ArgoObject,
    /// The id of the step, if the argument was a step's pod or a link to one.
    pub node: Option<String>,
}

/// Connects to the cluster, in a link's own namespace, and looks the argument up.
pub async fn connect_and_find(
    mut cluster: ClusterFlags,
    argument: SourceArgument,
) -> anyhow::Result<(Client, Source)> {
    if let Some(linked) = argument.namespace {
        if let Some(given) = cluster.namespace.filter(|given| *given != linked) {
            bail!(Refusal(format!(
                "the link is to namespace {linked}, and -n says {given}; leave -n out"
            )));
        }
        cluster.namespace = Some(linked);
    }
    let client = cluster.connect().await?;
    let source = match argument.named {
        Named::Object(object) => Source {
            object,
            node: argument.node,
        },
        Named::Latest => latest_workflow(&client).await?,
        Named::Pod(name) => step_of_pod(&client, &name).await?,
        Named::WorkflowOrPod(name) => workflow_or_step(&client, name).await?,
    };
    Ok((client, source))
}

async fn latest_workflow(client: &Client) -> anyhow::Result<Source> {
    let Some(name) = client.latest_workflow().await? else {
        bail!("namespace {} has no workflow", client.namespace);
    };
    say(&format!("@latest is workflow {name}"));
    Ok(whole_workflow(name))
}

async fn step_of_pod(client: &Client, pod: &str) -> anyhow::Result<Source> {
    match client.step_of_pod(pod).await? {
        Some(step) => Ok(source_of_step(pod, step)),
        None => bail!(
            "no workflow in namespace {} has a step whose pod is {pod}",
            client.namespace
        ),
    }
}

/// A workflow comes first. A name that is neither is passed on as a workflow's, to be refused as one.
async fn workflow_or_step(client: &Client, name: String) -> anyhow::Result<Source> {
    if client.lacks_workflow(&name).await
        && let Ok(Some(step)) = client.step_of_pod(&name).await
    {
        return Ok(source_of_step(&name, step));
    }
    Ok(whole_workflow(name))
}

fn source_of_step(pod: &str, step: Step) -> Source {
    say(&format!("{pod} is a pod of workflow {}", step.workflow));
    Source {
        node: Some(step.node),
        ..whole_workflow(step.workflow)
    }
}

fn whole_workflow(name: String) -> Source {
    Source {
        object: ArgoObject {
            kind: ArgoKind::Workflow,
            name,
        },
        node: None,
    }
}
