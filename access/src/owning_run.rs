//! Finding the DebugRun that a workflow is the copy of.

use std::fmt::Debug;

use k8s_openapi::NamespaceResourceScope;
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use stepshell_crds::{DebugRun, DebugRunStatus};

use crate::error::{ApiError, within_deadline};
use crate::user_client::UserClient;

impl UserClient {
    /// Reads the status of the run that owns an object of kind `K`; none if no run owns it.
    pub async fn status_of_owning_run<K>(
        &self,
        namespace: &str,
        name: &str,
    ) -> Result<Option<DebugRunStatus>, ApiError>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        K: Clone + Debug + DeserializeOwned,
    {
        let owned = within_deadline(self.api::<K>(namespace).get_metadata(name)).await?;
        let mut owners = owned.owner_references().iter();
        let Some(owner) = owners.find(|owner| owner.kind == DebugRun::kind(&())) else {
            return Ok(None);
        };
        let run = within_deadline(self.api::<DebugRun>(namespace).get(&owner.name)).await?;
        Ok(run.status)
    }
}
