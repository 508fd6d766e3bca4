//! Which container this process runs in. Each container of a pod has its own agent and files.

use stepshell_agent_protocol::variables;

pub fn name() -> String {
    std::env::var(variables::ARGO_CONTAINER_NAME).unwrap_or_else(|_| "main".to_owned())
}

pub fn pod_uid() -> String {
    std::env::var(variables::POD_UID).unwrap_or_default()
}
