//! All that stepshell knows about Argo Workflows: reading a workflow, naming its pods, telling a pause,
//! and rewriting a workflow with breakpoints. No I/O.

pub mod agent;
pub mod entry;
mod json;
pub mod labels;
mod names;
mod object;
pub mod output;
pub mod pause;
pub mod pod;
pub mod rewrite;
pub mod step;
pub mod trouble;
mod variables;
mod workflow;

pub use names::debug_workflow_name;
pub use object::{ArgoKind, ArgoObject};
pub use workflow::{Node, NodesError, Workflow, WorkflowState, WorkflowSummary, failed_steps};
