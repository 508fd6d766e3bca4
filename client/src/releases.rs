//! Letting a paused step go on.

use stepshell_access::fresh_name;
use stepshell_crds::{
    ObjectReference, PausedContainer, RECORD_TTL_SECONDS, StepRelease, StepReleaseSpec,
};

use crate::client::Client;
use crate::error::ClientError;

impl Client {
    /// Returns once the operator has written the release's markers.
    pub async fn release(&self, spec: StepReleaseSpec) -> Result<StepRelease, ClientError> {
        let name = fresh_name(&spec.pod_ref.name);
        let spec = StepReleaseSpec {
            requester: Some(self.requester()),
            ttl_seconds_after_finished: Some(RECORD_TTL_SECONDS),
            ..spec
        };
        let release = self.submit(StepRelease::new(&name, spec)).await?;
        Ok(release.object().clone())
    }
}

/// The release of exactly this pause, and of no later one in its container.
pub fn release_of(pause: &PausedContainer) -> StepReleaseSpec {
    StepReleaseSpec {
        pod_ref: ObjectReference::named(&pause.pod),
        container: Some(pause.container.clone()),
        stage: Some(pause.stage),
        ..Default::default()
    }
}
