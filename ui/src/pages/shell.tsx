import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { type Me, type Pod, route } from "../api";
import { useLacking, useRoute } from "../hooks";
import { queryValue, workflowLink } from "../links";
import { Title } from "../widgets/facts";
import { Loading, Problem } from "../widgets/states";
import { Tabs } from "../widgets/tabs";
import { NoShellHere } from "./shell/closed";
import { CommandLink } from "./shell/command-link";
import { Pane } from "./shell/pane";
import { SidePanel } from "./shell/side-panel";
import { MAX_TABS, useTerminalTabs } from "./shell/tabs";

const REFRESH_MS = 1500;

export function ShellPage({
  me,
  namespace,
  name,
}: {
  me: Me;
  namespace: string;
  name: string;
}): VNode {
  const { data, error } = useRoute<Pod>(route(namespace, "pods", name), {
    after: ({ phase }) => (phase === "Pending" || phase === "Running" ? REFRESH_MS : undefined),
    // A StatefulSet's pod comes back under its name.
    afterNotFound: 4 * REFRESH_MS,
  });
  // Once there are terminals, they outlast the pod, so that their text stays readable.
  const entered = useRef<Pod | undefined>(undefined);
  if (data && (entered.current || canEnter(data))) entered.current = data;
  const isGone = error?.code === 404;
  const pod = entered.current ?? data;
  const workflow = pod?.workflow ?? queryValue("workflow");
  const phase = isGone ? "Gone" : pod?.pauses.length ? "Paused" : pod?.phase;
  return (
    <>
      <Title namespace={namespace} name={name} phase={phase}>
        {me.capabilities.argo && workflow && (
          <a href={workflowLink(namespace, workflow)}>Workflow {workflow}</a>
        )}
      </Title>
      {!isGone && <Problem error={error} />}
      {!pod && !error && <Loading />}
      {entered.current ? (
        <Terminals
          me={me}
          pod={isGone ? { ...entered.current, phase: "Gone", pauses: [] } : entered.current}
        />
      ) : (
        (pod || isGone) && <NoShellHere {...{ me, namespace, name, pod, workflow }} />
      )}
    </>
  );
}

function canEnter(pod: Pod): boolean {
  const wanted = queryValue("container");
  const running = [...pod.containers, ...pod.initContainers].filter(
    ({ state }) => state === "running",
  );
  return pod.phase === "Running" || running.some(({ name }) => name === wanted);
}

function Terminals({ me, pod }: { me: Me; pod: Pod }): VNode {
  const lacking = useLacking(pod.namespace);
  const container = queryValue("container") ?? pod.defaultContainer;
  const [command, setCommand] = useState(queryValue("session") ? undefined : queryValue("cmd"));
  const tabs = useTerminalTabs(
    pod,
    command ? undefined : { container, session: queryValue("session") },
  );
  const [showsPanel, setShowsPanel] = useState(true);
  const [isSearching, setSearching] = useState(false);
  const { active } = tabs;

  if (command) {
    const choose = (cmd: string | undefined): void => {
      setCommand(undefined);
      tabs.open({ container, cmd });
    };
    return <CommandLink user={me.user} container={container} command={command} choose={choose} />;
  }
  return (
    <div class="shell">
      <section class="console" aria-label="Terminals">
        <div class="bar">
          <Tabs label="Terminals" tabs={tabs.all} selected={active?.id ?? 0} select={tabs.select} />
          <button
            type="button"
            class="plain"
            aria-label="New tab"
            title={`New tab (at most ${MAX_TABS})`}
            disabled={tabs.isFull || pod.phase === "Gone"}
            onClick={() =>
              tabs.open({ container: active?.container ?? container, debug: active?.debug })
            }
          >
            +
          </button>
          <span class="fill" />
          <button
            type="button"
            class="plain"
            aria-pressed={isSearching}
            onClick={() => setSearching(!isSearching)}
          >
            Find
          </button>
          <button
            type="button"
            class="plain"
            disabled={!active}
            onClick={() => active && tabs.close(active.id)}
          >
            Close tab
          </button>
          <button
            type="button"
            class="plain"
            aria-pressed={showsPanel}
            onClick={() => setShowsPanel(!showsPanel)}
          >
            Details
          </button>
        </div>
        <div class="panes">
          {tabs.all.map((tab) => (
            <Pane
              key={tab.id}
              isActive={tab === active}
              {...{ pod, tab, tabs, lacking, isSearching, setSearching }}
            />
          ))}
        </div>
      </section>
      {showsPanel && (
        <SidePanel container={active?.container ?? container} {...{ pod, tabs, lacking }} />
      )}
    </div>
  );
}
