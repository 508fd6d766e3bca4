// The top of a debug copy's page: how its run is going, and what can be done to it.
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { type Lacking, type Run, release, type Workflow } from "../../api";
import { homeLink, queryValue, shellLink, workflowLink } from "../../links";
import { asText } from "../../text";
import { ActionButton } from "../../widgets/buttons";
import { TimeLeft } from "../../widgets/facts";
import { StopButton } from "../../widgets/run-buttons";
import { Notice, Refused, Warnings } from "../../widgets/states";
import { isFinal, phaseOfWorkflow } from "./nodes";

const STAGES = ["scheduling", "pulling", "running", "paused"];

export function RunPanel(props: {
  workflow: Workflow;
  run: Run;
  lacking: Partial<Lacking>;
}): VNode {
  const { workflow, run, lacking } = props;
  const { namespace } = workflow;
  const pauses = workflow.nodes.flatMap(({ podName, pauses }) =>
    pauses.map((pause) => ({ pod: podName ?? "", pause })),
  );
  const isLive = !isFinal(workflow.phase);
  const opensShell = queryValue("open") === "shell";
  const [first] = pauses;
  useEffect(() => {
    if (!opensShell || !first) return;
    // Back from the shell leads here, and must not lead straight in again.
    history.replaceState(null, "", workflowLink(namespace, workflow.name));
    location.assign(shellLink(namespace, first.pod, { container: first.pause.container }));
  }, [first?.pod]);

  async function releaseAll(): Promise<void> {
    const failures: unknown[] = [];
    for (const { pod, pause } of pauses)
      await release(namespace, pod, pause).catch((error) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  }
  const leave = (): void =>
    location.assign(run.original ? workflowLink(namespace, run.original) : homeLink(namespace));

  return (
    <section class="card panel toned" data-phase={phaseOfWorkflow(workflow)} aria-label="Debug run">
      <div class="bar">
        <div class="fill">
          <h2>{run.isStalled ? "The run needs help" : asText(run.message)}</h2>
          <span class="quiet">
            Debug run {run.name} of {run.source}, by {asText(run.requester)}
            {isLive && run.expiresAt && " · "}
            {isLive && run.expiresAt && <TimeLeft until={run.expiresAt} />}
          </span>
        </div>
        {pauses.length > 1 && (
          <ActionButton
            label="Release all"
            busyLabel="Releasing…"
            lacking={lacking.release}
            act={releaseAll}
          />
        )}
        <StopButton namespace={namespace} run={run} lacking={lacking.stop} stopped={leave} />
      </div>
      <Notice kind="error">{run.isStalled && run.message}</Notice>
      {opensShell && isLive && !run.isStalled && <Progress workflow={workflow} />}
      <Notice kind="info">
        {opensShell &&
          workflow.phase === "Succeeded" &&
          "The step passed this time, so it did not stop. To look inside anyway, re-run it with an After breakpoint."}
      </Notice>
      <Refused what="stop runs" lacking={lacking.stop} />
      <Warnings messages={run.warnings.map(({ message }) => message)} />
      {run.differences.length > 0 && (
        <details>
          <summary>How it differs from the original</summary>
          <ul>
            {run.differences.map(({ message }) => (
              <li key={message}>{asText(message)}</li>
            ))}
          </ul>
        </details>
      )}
    </section>
  );
}

function Progress({ workflow }: { workflow: Workflow }): VNode {
  const step = workflow.nodes.find(({ stage }) => stage);
  const stage = step?.paused ? "paused" : step?.stage === "ended" ? "running" : step?.stage;
  const reached = Math.max(0, STAGES.indexOf(stage ?? ""));
  return (
    <ol class="progress" aria-label="On the way to the shell">
      {STAGES.map((name, index) => (
        <li
          key={name}
          class={index < reached ? "done" : undefined}
          aria-current={index === reached && "step"}
        >
          <span class={index === reached ? "spinner" : "dot"} /> {name}
        </li>
      ))}
    </ol>
  );
}
