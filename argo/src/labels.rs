//! Label and annotation keys. They describe; none of them authorizes anything.

/// On a pod: its workflow's name.
pub const WORKFLOW: &str = "workflows.argoproj.io/workflow";
pub const INSTANCE_ID: &str = "workflows.argoproj.io/controller-instanceid";
pub const SCHEDULED_TIME: &str = "workflows.argoproj.io/scheduled-time";
pub const NODE_ID: &str = "workflows.argoproj.io/node-id";
pub const NODE_NAME: &str = "workflows.argoproj.io/node-name";
pub const POD_NAME_FORMAT: &str = "workflows.argoproj.io/pod-name-format";
pub const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";

/// On a debug workflow: the name of what it copies.
pub const DEBUG_OF: &str = "stepshell.io/debug-of";
pub const REQUESTED_BY: &str = "stepshell.io/requested-by";
/// On a template, and so on its pods: the name that the template had in the original.
pub const TEMPLATE: &str = "stepshell.io/template";
/// On a copied template: where it came from, as `namespaced/NAME` or `cluster/NAME`.
pub const TEMPLATE_OWNER: &str = "stepshell.io/template-owner";
