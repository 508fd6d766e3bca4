import type { VNode } from "preact";
import { type Me, path, type Workflow, type WorkflowNode } from "../api";
import { useRoute } from "../hooks";
import { describePause, Notice, Phase, ReleaseButton, Warnings } from "../widgets";
import { RerunPanel, warningsOfRun } from "./rerun";

const FINAL_PHASES = ["Succeeded", "Failed", "Error"];
// These only arrange other nodes.
const GROUPING_TYPES = ["StepGroup", "TaskGroup"];

export function WorkflowPage({ me, namespace, name }: { me: Me; namespace: string; name: string }): VNode {
  const route = path("namespaces", namespace, "workflows", name);
  const { data: workflow, error } = useRoute<Workflow>(route, ({ phase }) => !FINAL_PHASES.includes(phase));
  if (!workflow) return error ? <Notice kind="error">{error.message}</Notice> : <p class="quiet">Loading…</p>;
  const isPaused = workflow.phase === "Running" && workflow.nodes.some((node) => node.pauses.length > 0);
  return (
    <>
      <div class="bar">
        <h1>
          <a href={`?${new URLSearchParams({ ns: namespace })}`}>{namespace}</a> / {name}{" "}
          <Phase phase={isPaused ? "Paused" : workflow.phase} />
        </h1>
        {workflow.debugOf && <a href={path("wf", namespace, workflow.debugOf)}>Copy of {workflow.debugOf}</a>}
        {me.argoUiUrl && <a href={`${me.argoUiUrl}/${path("workflows", namespace, name)}`}>Open in Argo</a>}
      </div>
      <Notice kind="error">{error?.message}</Notice>
      <Notice kind="info">{workflow.message}</Notice>
      <Warnings messages={[...workflow.warnings, ...warningsOfRun(name)]} />
      <table>
        <thead>
          <tr>
            <th>Step</th>
            <th>Template</th>
            <th>Phase</th>
            <th>Pod</th>
            <th>Message</th>
            <th aria-label="Actions" />
          </tr>
        </thead>
        <tbody>
          {workflow.nodes
            .filter((node) => !GROUPING_TYPES.includes(node.type))
            .map((node) => (
              <NodeRow key={node.id} namespace={namespace} node={node} />
            ))}
        </tbody>
      </table>
      <RerunPanel namespace={namespace} workflow={workflow} />
    </>
  );
}

function NodeRow({ namespace, node }: { namespace: string; node: WorkflowNode }): VNode {
  const pod = node.podExists ? node.podName : null;
  const [firstPause] = node.pauses;
  const query = firstPause ? `?${new URLSearchParams({ container: firstPause.container })}` : "";
  return (
    <tr>
      <th scope="row">{node.displayName}</th>
      <td>{node.templateName}</td>
      <td>
        <Phase phase={firstPause ? "Paused" : node.phase} />
      </td>
      <td class="quiet">{node.podName && (pod ?? `${node.podName} (gone)`)}</td>
      <td>{node.pauses.map(describePause).join("; ") || node.message}</td>
      <td class="actions">
        {pod && (firstPause || node.phase === "Running") && (
          <a class="button primary" href={path("shell", namespace, pod) + query}>
            Shell
          </a>
        )}
        {pod &&
          node.pauses.map((pause) => (
            <ReleaseButton
              key={pause.container + pause.stage}
              namespace={namespace}
              pod={pod}
              pause={pause}
              label={node.pauses.length > 1 ? `Release ${pause.container}` : "Release"}
            />
          ))}
      </td>
    </tr>
  );
}
