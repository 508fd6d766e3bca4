//! Starting a DebugRun, and reading where it is paused.

use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use stepshell_access::{ApiError, fresh_name, within_deadline};
use stepshell_argo::rewrite;
use stepshell_crds::{DebugRun, DebugRunSpec, PausedContainer, RECORD_TTL_SECONDS, Stage};

use crate::client::Client;
use crate::error::ClientError;
use crate::following::Following;

impl Client {
    /// Returns once the run's workflow is submitted. Without a name, it is named after its source.
    pub async fn start_run(
        &self,
        name: Option<String>,
        mut spec: DebugRunSpec,
    ) -> Result<Following<DebugRun>, ClientError> {
        let source = rewrite::source_of(&spec).map_err(ClientError::invalid)?;
        let name = name.unwrap_or_else(|| fresh_name(&source.name));
        spec.requester = Some(self.requester());
        spec.ttl_seconds_after_finished
            .get_or_insert(RECORD_TTL_SECONDS);
        self.submit(DebugRun::new(&name, spec)).await
    }

    /// Gives a run the installation's TTL, which the operator has told in its status.
    ///
    /// A run that is deleted takes its workflow along, so a shorter TTL would cut the workflow's short.
    /// The web server has no need of this, since it knows the setting beforehand.
    pub async fn adopt_installed_ttl(&self, run: &DebugRun) -> Result<DebugRun, ApiError> {
        let installed_ttl = run
            .status
            .as_ref()
            .and_then(|status| status.workflow_ttl_seconds);
        if installed_ttl.is_none() || installed_ttl == run.spec.ttl_seconds_after_finished {
            return Ok(run.clone());
        }
        let patch = Patch::Merge(json!({
            "metadata": { "uid": run.uid() },
            "spec": { "ttlSecondsAfterFinished": installed_ttl },
        }));
        let runs = self.actor.working_on(run).api::<DebugRun>(&self.namespace);
        within_deadline(runs.patch(&run.name_any(), &PatchParams::default(), &patch)).await
    }

    /// The run's pauses in that container and at that stage, where those are given. There is at least one.
    pub async fn pauses(
        &self,
        run_name: &str,
        container: Option<&str>,
        stage: Option<Stage>,
    ) -> Result<Vec<PausedContainer>, ClientError> {
        let run: DebugRun = self.get(run_name).await?;
        let status = run.status.unwrap_or_default();
        let mut pauses = status.paused;
        if let Some(container) = container {
            pauses.retain(|pause| pause.container == container);
        }
        if let Some(stage) = stage {
            pauses.retain(|pause| pause.stage == stage);
        }
        if pauses.is_empty() {
            return Err(ClientError::NoSuchPause {
                run: run_name.to_owned(),
                status: status.progress.message.unwrap_or_default(),
            });
        }
        Ok(pauses)
    }
}
