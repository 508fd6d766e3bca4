//! Where things are in a step's pod. Ours are private; Argo's are its executor's.

use std::path::PathBuf;

pub const TOOLS: &str = "/var/run/stepshell/bin";
pub const STATE: &str = "/var/run/stepshell/state";
pub const TEMPLATE: &str = "/var/run/argo/template";
pub const STAGED_SCRIPT: &str = "/argo/staging/script";

/// Argo sets the variable on the container, so a shell opened in it has it too.
pub fn container() -> String {
    std::env::var("ARGO_CONTAINER_NAME").unwrap_or_else(|_| "main".to_owned())
}

pub fn own(extension: &str) -> PathBuf {
    format!("{STATE}/{}.{extension}", container()).into()
}

/// A marker, or the captured stdout.
pub fn executors(file: &str) -> PathBuf {
    format!("/var/run/argo/ctr/{}/{file}", container()).into()
}
