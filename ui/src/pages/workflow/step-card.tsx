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
        <span class="quiet">
          Runs a copy of this step alone, and opens a shell when its command has ended.
        </span>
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
