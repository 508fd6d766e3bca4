import type { ComponentChildren, VNode } from "preact";
import type { Workflow, WorkflowNode } from "../../api";
import { asText } from "../../text";
import { Phase } from "../../widgets/facts";
import { Log } from "../../widgets/log";
import { isFinal, phaseOf } from "./nodes";
import { planToDebug, specOf } from "./plan";
import { Submit } from "./submit";

interface StepCardProps {
  workflow: Workflow;
  node: WorkflowNode;
  lacking: string[] | undefined;
  showsOutput?: boolean;
  children?: ComponentChildren;
}

export function StepCard({ workflow, node, lacking, showsOutput, children }: StepCardProps): VNode {
  const name = asText(node.displayName);
  return (
    <section class="card panel toned" data-phase={phaseOf(node)} aria-label={`Step ${name}`}>
      <h2>
        {name} <Phase phase={phaseOf(node)} />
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
      {/* It loads later, and must not move the button. */}
      {showsOutput && node.podName && node.containers.includes("main") && isFinal(node.phase) && (
        <Log
          pod={{ namespace: workflow.namespace, name: node.podName, phase: node.phase }}
          container="main"
          isOptional
        />
      )}
    </section>
  );
}
