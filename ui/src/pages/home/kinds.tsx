// The home page's four tables: workflows, pods, debug runs and sessions.
import type { VNode } from "preact";
import { endSession } from "../../api/actions";
import { podsQuery, runsQuery, sessionsQuery, workflowsQuery } from "../../api/queries";
import type { Me, Run, Schema, Session } from "../../api/types";
import { useLacking } from "../../hooks/use-query";
import { shellLink, workflowLink } from "../../links";
import { ActionButton } from "../../widgets/action-button";
import { MissingRights } from "../../widgets/notices";
import { StopButton } from "../../widgets/run-buttons";
import { type Entry, Listing, useList } from "./listing";

interface KindProps {
  me: Me;
  namespace: string;
}

function phaseOfRun({ phase, isStalled }: Run): string {
  return isStalled && phase !== "Paused" ? "Stalled" : phase;
}

export function Workflows({ namespace }: KindProps): VNode {
  const runs = useList(runsQuery(namespace)).data?.items ?? [];
  // Argo calls a paused or stalled copy "Running", so its debug run speaks for it.
  const waitingRunsByWorkflow = new Map<string | null, Run>();
  for (const run of runs) {
    if (run.phase === "Paused" || run.isStalled) waitingRunsByWorkflow.set(run.workflow, run);
  }

  function entryOf(workflow: Schema["WorkflowRow"]): Entry {
    const run = waitingRunsByWorkflow.get(workflow.name);
    return {
      name: workflow.name,
      phase: run ? phaseOfRun(run) : workflow.phase || "Pending",
      createdAt: workflow.createdAt,
      link: workflowLink(namespace, workflow.name),
      details: [workflow.progress, run?.message ?? workflow.message],
    };
  }

  return (
    <Listing
      noun="workflows"
      namespace={namespace}
      query={workflowsQuery(namespace)}
      furtherHeadings={["Progress", "Message"]}
      hintWhenEmpty="One that is submitted here will show by itself."
      entryOf={entryOf}
    />
  );
}

export function Pods({ me, namespace }: KindProps): VNode {
  const lacking = useLacking(namespace);
  const hasArgo = me.capabilities.argo;

  function entryOf(pod: Schema["PodSummary"]): Entry {
    return {
      name: pod.name,
      phase: pod.phase,
      createdAt: pod.createdAt,
      link: shellLink(namespace, pod.name),
      details: hasArgo ? [pod.workflow] : [],
    };
  }

  return (
    <>
      <MissingRights action="open shells" lacking={lacking.shell} />
      <Listing
        noun="pods"
        namespace={namespace}
        query={podsQuery(namespace)}
        furtherHeadings={hasArgo ? ["Workflow"] : []}
        hintWhenEmpty="A running pod is one click from a shell."
        entryOf={entryOf}
      />
    </>
  );
}

export function Runs({ namespace }: KindProps): VNode {
  const lacking = useLacking(namespace);

  function entryOf(run: Run): Entry {
    return {
      name: run.name,
      phase: phaseOfRun(run),
      createdAt: run.createdAt,
      link: run.workflow ? workflowLink(namespace, run.workflow) : undefined,
      details: [run.source, run.requester, run.message],
      action: <StopButton namespace={namespace} run={run} lacking={lacking.stop} />,
    };
  }

  return (
    <>
      <MissingRights action="stop runs" lacking={lacking.stop} />
      <Listing
        noun="debug runs"
        namespace={namespace}
        query={runsQuery(namespace)}
        furtherHeadings={["Of", "By", "Message", "Actions"]}
        hintWhenEmpty="Open a failed workflow, and choose Debug this step."
        entryOf={entryOf}
      />
    </>
  );
}

export function Sessions({ me, namespace }: KindProps): VNode {
  const lacking = useLacking(namespace);

  function entryOf(session: Session): Entry {
    const { name, pod, requester, phase } = session;
    const container = session.container ?? undefined;
    const isOpen = phase !== "Ended" && phase !== "Failed";
    const canEnter = isOpen && !session.isDirect && requester === me.user;
    const endButton = (
      <EndButton namespace={namespace} session={session} lacking={lacking.endSession} />
    );
    return {
      name,
      phase,
      createdAt: session.createdAt,
      link: canEnter ? shellLink(namespace, pod, { container, session: name }) : undefined,
      details: [container ? `${pod} / ${container}` : pod, requester, session.message],
      action: isOpen ? endButton : null,
    };
  }

  return (
    <>
      <MissingRights action="end sessions" lacking={lacking.endSession} />
      <Listing
        noun="sessions"
        namespace={namespace}
        query={sessionsQuery(namespace)}
        furtherHeadings={["Pod", "By", "Message", "Actions"]}
        hintWhenEmpty="Each terminal and each file copy is a session."
        entryOf={entryOf}
      />
    </>
  );
}

interface EndButtonProps {
  namespace: string;
  session: Session;
  lacking: string[];
}

function EndButton({ namespace, session, lacking }: EndButtonProps): VNode {
  const { name, requester, pod } = session;
  return (
    <ActionButton
      label="End"
      busyLabel="Ending…"
      doneLabel="Ended"
      confirmation={`This closes the terminal of ${requester} in ${pod}, and hangs up its processes.`}
      lacking={lacking}
      act={() => endSession(namespace, name)}
    />
  );
}
