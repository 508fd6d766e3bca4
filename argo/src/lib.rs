//! All that stepshell knows about Argo Workflows: reading a workflow, naming its pods, telling a pause,
//! and rewriting a workflow with breakpoints. No I/O.

pub mod agent;
pub mod entry;
mod json;
pub mod labels;
mod names;
pub mod nodes;
mod object;
pub mod output;
mod parameters;
pub mod pause;
pub mod pod;
pub mod rewrite;
pub mod step;
pub mod trouble;
mod untyped_nodes;
mod variables;
mod workflow;

pub use names::debug_workflow_name;
pub use nodes::{NodeId, NodePhase, NodeTree, NodeType, NodesError};
pub use object::{ArgoKind, ArgoObject};
pub use untyped_nodes::{Node, failed_steps};
pub use workflow::{Workflow, WorkflowState, WorkflowSummary};
