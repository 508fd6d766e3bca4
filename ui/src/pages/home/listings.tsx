// The home page's four tables.
import type { ComponentChildren, VNode } from "preact";
import { type Me, remove, route, type Schema } from "../../api";
import { type Loaded, useLacking, useRoute } from "../../hooks";
import { shellLink, workflowLink } from "../../links";
import { asText } from "../../text";
import { ActionButton } from "../../widgets/buttons";
import { Age, Phase } from "../../widgets/facts";
import { StopButton } from "../../widgets/run-buttons";
import { Empty, Loading, Notice, Problem, Refused } from "../../widgets/states";
import { type Row, Table } from "../../widgets/table";

interface Place {
  me: Me;
  namespace: string;
}

interface List<T> {
  items: T[];
  truncated: boolean;
}

interface Entry {
  name: string;
  phase: string;
  createdAt: string | null;
  link?: string;
  /** One for each further heading. */
  details: (string | null)[];
  action?: ComponentChildren;
}

/** A long list is costly to read, so it is read less often. */
function useList<T>(namespace: string, kind: string): Loaded<List<T>> {
  return useRoute<List<T>>(route(namespace, kind), {
    after: ({ items }) => 2000 + 20 * items.length,
  });
}

function rowOf({ name, phase, createdAt, link, details, action }: Entry): Row {
  const cells = (): VNode => (
    <>
      <th scope="row">{link ? <a href={link}>{name}</a> : name}</th>
      <td>
        <Phase phase={phase} />
      </td>
      <td class="quiet short">
        <Age since={createdAt} />
      </td>
      {details.map((detail, index) => (
        <td key={index} class={index < details.length - 1 ? "quiet words" : "quiet"}>
          {asText(detail ?? "")}
        </td>
      ))}
      {action !== undefined && <td class="actions">{action}</td>}
    </>
  );
  return { key: name, phase, words: [name, ...details], cells };
}

interface ListingProps<T> {
  noun: string;
  namespace: string;
  list: Loaded<List<T>>;
  headings: string[];
  whenEmpty: string;
  entry(item: T): Entry;
}

function Listing<T>({
  noun,
  namespace,
  list: { data, error },
  headings,
  whenEmpty,
  entry,
}: ListingProps<T>): VNode {
  return (
    <>
      <Problem error={error} />
      {!data && !error && <Loading />}
      <Notice kind="warning">
        {data?.truncated && `Only the first ${data.items.length} ${noun} are shown.`}
      </Notice>
      {data?.items.length === 0 && (
        <Empty title={`There are no ${noun} in ${namespace}`}>{whenEmpty}</Empty>
      )}
      {data && data.items.length > 0 && (
        <Table
          noun={noun}
          headings={["Name", "Phase", "Age", ...headings]}
          rows={data.items.map(entry).map(rowOf)}
        />
      )}
    </>
  );
}

function phaseOfRun({ phase, isStalled }: Schema["RunView"]): string {
  return isStalled && phase !== "Paused" ? "Stalled" : phase;
}

export function Workflows({ namespace }: Place): VNode {
  const runs = useList<Schema["RunView"]>(namespace, "debugruns").data?.items ?? [];
  const waiting = new Map(
    runs.filter((run) => run.phase === "Paused" || run.isStalled).map((run) => [run.workflow, run]),
  );
  return (
    <Listing
      noun="workflows"
      namespace={namespace}
      list={useList<Schema["WorkflowRow"]>(namespace, "workflows")}
      headings={["Progress", "Message"]}
      whenEmpty="One that is submitted here will show by itself."
      entry={({ name, phase, createdAt, progress, message }) => {
        const run = waiting.get(name);
        return {
          name,
          phase: run ? phaseOfRun(run) : phase || "Pending",
          createdAt,
          link: workflowLink(namespace, name),
          details: [progress, run?.message ?? message],
        };
      }}
    />
  );
}

export function Pods({ me, namespace }: Place): VNode {
  return (
    <>
      <Refused what="open shells" lacking={useLacking(namespace).shell} />
      <Listing
        noun="pods"
        namespace={namespace}
        list={useList<Schema["PodSummary"]>(namespace, "pods")}
        headings={me.capabilities.argo ? ["Workflow"] : []}
        whenEmpty="A running pod is one click from a shell."
        entry={(pod) => ({
          ...pod,
          link: shellLink(namespace, pod.name),
          details: me.capabilities.argo ? [pod.workflow] : [],
        })}
      />
    </>
  );
}

export function Runs({ namespace }: Place): VNode {
  const lacking = useLacking(namespace).stop;
  return (
    <>
      <Refused what="stop runs" lacking={lacking} />
      <Listing
        noun="debug runs"
        namespace={namespace}
        list={useList<Schema["RunView"]>(namespace, "debugruns")}
        headings={["Of", "By", "Message", "Actions"]}
        whenEmpty="Open a failed workflow, and choose Debug this step."
        entry={(run) => ({
          ...run,
          phase: phaseOfRun(run),
          link: run.workflow ? workflowLink(namespace, run.workflow) : undefined,
          details: [run.source, run.requester, run.message],
          action: <StopButton namespace={namespace} run={run} lacking={lacking} />,
        })}
      />
    </>
  );
}

export function Sessions({ me, namespace }: Place): VNode {
  const lacking = useLacking(namespace).endSession;
  function entry(session: Schema["SessionView"]): Entry {
    const { name, pod, container, requester, phase } = session;
    const isOpen = phase !== "Ended" && phase !== "Failed";
    const canEnter = isOpen && !session.isDirect && requester === me.user;
    return {
      ...session,
      link: canEnter ? shellLink(namespace, pod, { container, session: name }) : undefined,
      details: [container ? `${pod} / ${container}` : pod, requester, session.message],
      action: isOpen && (
        <ActionButton
          label="End"
          busyLabel="Ending…"
          doneLabel="Ended"
          confirmation={`This closes the terminal of ${requester} in ${pod}, and hangs up its processes.`}
          lacking={lacking}
          act={() => remove(route(namespace, "shellsessions", name))}
        />
      ),
    };
  }
  return (
    <>
      <Refused what="end sessions" lacking={lacking} />
      <Listing
        noun="sessions"
        namespace={namespace}
        list={useList<Schema["SessionView"]>(namespace, "shellsessions")}
        headings={["Pod", "By", "Message", "Actions"]}
        whenEmpty="Each terminal and each file copy is a session."
        entry={entry}
      />
    </>
  );
}
