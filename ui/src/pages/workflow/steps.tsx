import type { VNode } from "preact";
import type { Lacking, Workflow, WorkflowNode } from "../../api";
import { shellLink } from "../../links";
import { asText, describePause } from "../../text";
import { Phase } from "../../widgets/facts";
import { pauseKey, ReleaseButton } from "../../widgets/run-buttons";
import { type Row, Table } from "../../widgets/table";
import { Breakpoints } from "./breakpoints";
import { isGrouping, phaseOf } from "./nodes";
import { type Planning, templatesOf } from "./plan";

interface StepTableProps extends Planning {
  workflow: Workflow;
  lacking: Partial<Lacking>;
  selected: string | undefined;
  select(id: string): void;
}

export function StepTable(props: StepTableProps): VNode {
  const row = (node: WorkflowNode): Row => ({
    key: node.id,
    phase: phaseOf(node),
    words: [node.displayName, node.templateName, node.podName, node.message],
    cells: () => <Cells {...props} node={node} />,
  });
  return (
    <Table
      noun="steps"
      headings={["Step", "Phase", "Message", "Breakpoints", "Actions"]}
      rows={props.workflow.nodes.filter((node) => !isGrouping(node)).map(row)}
      marked={props.selected}
    />
  );
}

function Cells({
  workflow,
  node,
  lacking,
  plan,
  setPlan,
  select,
}: StepTableProps & { node: WorkflowNode }): VNode {
  const { namespace } = workflow;
  const name = asText(node.displayName);
  const pod = node.stage === "running" ? node.podName : null;
  const templates = templatesOf(node, workflow.templates);
  return (
    <>
      <th scope="row">
        {node.type === "Pod" ? (
          <button type="button" class="link" onClick={() => select(node.id)}>
            {name}
          </button>
        ) : (
          name
        )}
        <small>
          {node.podName ? `${node.podName}${node.podExists ? "" : " (gone)"}` : node.type}
        </small>
      </th>
      <td>
        <Phase phase={phaseOf(node)} />
      </td>
      <td class="quiet">{node.pauses.map(describePause).join("; ") || asText(node.message)}</td>
      <td>{templates.length > 0 && <Breakpoints of={name} {...{ templates, plan, setPlan }} />}</td>
      <td class="actions">
        {pod && !lacking.shell?.length && (
          <a
            class={node.paused ? "button primary" : "button"}
            href={shellLink(namespace, pod, { container: node.pauses[0]?.container })}
          >
            Shell
          </a>
        )}
        {pod &&
          node.pauses.map((pause) => (
            <ReleaseButton
              key={pauseKey(pause)}
              label={node.pauses.length > 1 ? `Release ${pause.container}` : "Release"}
              lacking={lacking.release}
              {...{ namespace, pod, pause }}
            />
          ))}
      </td>
    </>
  );
}
