//! All that stepshell knows about Argo Workflows, with no I/O.
//!
//! - A [`Workflow`] has a spec, which [`rewrite`] copies with breakpoints, and a [`NodeTree`] of
//!   what has run.
//! - A step runs in a [`pod`]. From it, [`step`] describes the step, [`trouble`] tells why it is
//!   stuck, [`agent`] whether our agent is there, and [`entry`] how to start a command in it.
//! - Of a copy, [`waits`] tells what it waits for, [`failures`] why it failed, and [`mismatch`] what
//!   its pods lack.
//! - From a container's log, [`pause`] tells whether it is paused, and [`output`] what the step
//!   itself printed.

pub mod agent;
pub mod entry;
pub mod failures;
mod graph;
mod json;
pub mod labels;
pub mod mismatch;
mod names;
pub mod nodes;
mod object;
pub mod output;
mod parameters;
pub mod pause;
pub mod pod;
mod pod_names;
pub mod rewrite;
pub mod step;
pub mod trouble;
mod variables;
pub mod waits;
mod workflow;

pub use names::debug_workflow_name;
pub use nodes::{Node, NodeId, NodePhase, NodeTree, NodeType, NodesError};
pub use object::{ArgoKind, ArgoObject};
pub use pod_names::PodNames;
pub use workflow::{Workflow, WorkflowState, WorkflowSummary};
