import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Me, route, type Schema, type Workflow } from "../api";
import { useLacking, useRoute } from "../hooks";
import { workflowLink } from "../links";
import { Phase, Title } from "../widgets/facts";
import { Empty, Loading, Notice, Problem, Refused, Warnings } from "../widgets/states";
import { Graph } from "./workflow/graph";
import { isFinal, phaseOfWorkflow } from "./workflow/nodes";
import { NEW_PLAN, type Plan, planToDebug } from "./workflow/plan";
import { RerunPanel } from "./workflow/rerun";
import { RunPanel } from "./workflow/run";
import { StepCard } from "./workflow/step-card";
import { StepTable } from "./workflow/steps";

// The watch tells of changes. This covers a proxy that holds events back, and a user who may not watch.
const FALLBACK_MS = 5000;
// Each card asks the server for a preview.
const MAX_CARDS = 3;
const MAX_LINKED_RUNS = 5;

export function WorkflowPage({
  me,
  namespace,
  name,
}: {
  me: Me;
  namespace: string;
  name: string;
}): VNode {
  const { data: workflow, error } = useRoute<Workflow>(route(namespace, "workflows", name), {
    events: route(namespace, "workflows", name, "watch"),
    after: ({ phase }) => (isFinal(phase) ? undefined : FALLBACK_MS),
  });
  const argoPath = `workflows/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;
  return (
    <>
      <Title namespace={namespace} name={name} phase={workflow && phaseOfWorkflow(workflow)}>
        {workflow?.debugOf && (!workflow.run || workflow.run.original) && (
          <a href={workflowLink(namespace, workflow.debugOf)}>Copy of {workflow.debugOf}</a>
        )}
        {me.argoUiUrl && <a href={`${me.argoUiUrl}/${argoPath}`}>Open in Argo</a>}
      </Title>
      {error?.code === 404 ? (
        <Empty title="This workflow is not there">{error.message}</Empty>
      ) : (
        <Problem error={error} />
      )}
      {workflow ? <Details workflow={workflow} /> : !error && <Loading />}
    </>
  );
}

function Details({ workflow }: { workflow: Workflow }): VNode {
  const { namespace, nodes, run } = workflow;
  const lacking = useLacking(namespace);
  const [selected, select] = useState<string>();
  const [plan, setPlan] = useState<Plan>(NEW_PLAN);
  const byId = useMemo(() => new Map(nodes.map((node) => [node.id, node])), [nodes]);
  // While a copy runs, its pauses are what the user has come for.
  const failed = run && !isFinal(workflow.phase) ? [] : workflow.failed;
  const firstFailed = failed.slice(0, MAX_CARDS);
  const cards = [...new Set([...firstFailed, selected ?? ""])].flatMap((id) => byId.get(id) ?? []);
  const more = failed.length - firstFailed.length;
  const hasPauses = nodes.some(({ paused }) => paused);
  return (
    <>
      <Warnings messages={workflow.warnings} />
      {run ? (
        <RunPanel workflow={workflow} run={run} lacking={lacking} />
      ) : (
        <Copies workflow={workflow} />
      )}
      {!run && cards.length === 0 && <Notice kind="info">{workflow.message}</Notice>}
      {cards
        .filter(({ type }) => type === "Pod")
        .map((node) => (
          <StepCard
            key={node.id}
            workflow={workflow}
            node={node}
            lacking={lacking.rerun}
            showsOutput
          >
            <button
              type="button"
              onClick={() => {
                setPlan({
                  ...planToDebug(node),
                  parameters: plan.parameters,
                  options: plan.options,
                });
                document.getElementById("rerun")?.focus();
              }}
            >
              Change it first
            </button>
          </StepCard>
        ))}
      {more > 0 && (
        <p class="quiet">{`${more} more failed. Choose a step in the table to debug it.`}</p>
      )}
      {nodes.some(({ stage }) => stage === "running") && (
        <Refused what="open shells" lacking={lacking.shell} />
      )}
      {hasPauses && <Refused what="release steps" lacking={lacking.release} />}
      {nodes.length === 0 ? (
        <Empty title="No step has started">They will show here as Argo starts them.</Empty>
      ) : (
        <div class="steps">
          <Graph nodes={nodes} selected={selected} select={select} />
          <StepTable {...{ workflow, lacking, plan, setPlan, selected, select }} />
        </div>
      )}
      <RerunPanel workflow={workflow} plan={plan} setPlan={setPlan} lacking={lacking.rerun} />
    </>
  );
}

function Copies({ workflow: { namespace, name } }: { workflow: Workflow }): VNode | null {
  const runs = useRoute<Schema["RunViewList"]>(route(namespace, "debugruns")).data?.items ?? [];
  const copies = runs
    .filter((run) => run.original === name && run.workflow)
    .slice(0, MAX_LINKED_RUNS);
  if (copies.length === 0) return null;
  return (
    <nav class="bar" aria-label="Debug runs of this workflow">
      <span class="quiet">Debug runs</span>
      {copies.map((run) => (
        <a key={run.name} href={workflowLink(namespace, run.workflow ?? "")}>
          {run.workflow} <Phase phase={run.phase} />
        </a>
      ))}
    </nav>
  );
}
