// What the phases of pods, workflows and nodes have in common.

export function isFinal(phase: string): boolean {
  return phase === "Succeeded" || hasFailed(phase);
}

export function hasFailed(phase: string): boolean {
  return phase === "Failed" || phase === "Error";
}

export function isPendingOrRunning(phase: string): boolean {
  return phase === "Pending" || phase === "Running";
}
