// What a workflow's nodes mean to the page.
import type { Workflow, WorkflowNode } from "../../api";

export function isFinal(phase: string): boolean {
  return ["Succeeded", "Failed", "Error"].includes(phase);
}

/** These only arrange other nodes. */
export function isGrouping({ type }: WorkflowNode): boolean {
  return type === "StepGroup" || type === "TaskGroup";
}

export function phaseOf(node: WorkflowNode): string {
  return node.paused ? "Paused" : node.phase || "Pending";
}

export function phaseOfWorkflow({ phase, nodes, run }: Workflow): string {
  if (isFinal(phase)) return phase;
  if (nodes.some(({ paused }) => paused)) return "Paused";
  return run?.isStalled ? "Stalled" : phase || "Pending";
}

/** Lower for the nodes that a person has come to see. */
export function urgency(node: WorkflowNode): number {
  const rank = ["Paused", "Failed", "Error", "Running"].indexOf(phaseOf(node));
  return rank < 0 || node.type !== "Pod" ? 9 : rank;
}
