// What a workflow's nodes mean to the page.
import type { Workflow, WorkflowNode } from "../../api/types";
import { isFinal } from "../../phases";

// The phases of the pods that a person has come to see, the most pressing first.
const PHASES_BY_ATTENTION = ["Paused", "Failed", "Error", "Running"];

/** Whether a node only arranges other nodes. The page does not show those. */
export function isGrouping({ type }: WorkflowNode): boolean {
  return type === "StepGroup" || type === "TaskGroup";
}

export function phaseOfNode(node: WorkflowNode): string {
  if (node.paused) return "Paused";
  return node.phase || "Pending";
}

export function phaseOfWorkflow({ phase, nodes, run }: Workflow): string {
  if (isFinal(phase)) return phase;
  if (nodes.some((node) => node.paused)) return "Paused";
  if (run?.isStalled) return "Stalled";
  return phase || "Pending";
}

/** Sorts nodes so that those that need attention come first. Equals keep their order. */
export function mostPressingFirst(nodes: WorkflowNode[]): WorkflowNode[] {
  return [...nodes].sort((a, b) => attentionRank(a) - attentionRank(b));
}

function attentionRank(node: WorkflowNode): number {
  const rank = PHASES_BY_ATTENTION.indexOf(phaseOfNode(node));
  if (node.type === "Pod" && rank >= 0) return rank;
  return PHASES_BY_ATTENTION.length;
}
