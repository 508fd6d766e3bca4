import type { ComponentChildren, VNode } from "preact";
import type { Workflow, WorkflowNode } from "../../api/types";
import { isFinal } from "../../phases";
import { asText } from "../../text";
import { Phase } from "../../widgets/facts";
import { Log } from "../../widgets/log";
import { phaseOfNode } from "./nodes";
import { planToDebug } from "./plan";
import { specOf } from "./spec";
import { Submit } from "./submit";

const WHAT_DEBUG_DOES =
  "Runs a copy of this step alone, and opens a shell when its command has ended.";
const KILLED_FOR_MEMORY =
  "This step ran out of memory, which can end a pause too, so its copy stops before the command. " +
  "To give it more, change its memory limit first.";

interface StepCardProps {
  workflow: Workflow;
  node: WorkflowNode;
  lacking: string[];
  showsLog?: boolean;
  /** Further buttons. */
  children?: ComponentChildren;
}

/** Shows how one step went, with the button that debugs it. */
export function StepCard({ workflow, node, lacking, showsLog, children }: StepCardProps): VNode {
  const name = asText(node.displayName);
  const phase = phaseOfNode(node);
  return (
    <section class="card panel phase-stripe" data-phase={phase} aria-label={`Step ${name}`}>
      <h2>
        {name} <Phase phase={phase} />
      </h2>
      {node.message && <pre>{asText(node.message)}</pre>}
      <Submit
        namespace={workflow.namespace}
        spec={specOf(workflow, planToDebug(node))}
        label="Debug this step"
        lacking={lacking}
      >
        {children}
        <span class="quiet">{node.killedForMemory ? KILLED_FOR_MEMORY : WHAT_DEBUG_DOES}</span>
      </Submit>
      {/* The log comes last: it loads later, and must not move the button. */}
      {showsLog && <FinishedStepLog namespace={workflow.namespace} node={node} />}
    </section>
  );
}

interface FinishedStepLogProps {
  namespace: string;
  node: WorkflowNode;
}

function FinishedStepLog({ namespace, node }: FinishedStepLogProps): VNode | null {
  const { podName, phase, containers } = node;
  if (!podName || !isFinal(phase) || !containers.includes("main")) return null;
  return <Log pod={{ namespace, name: podName, phase }} container="main" isOptional />;
}
