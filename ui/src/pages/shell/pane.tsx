// One tab's terminal, with the notices about its connection and its end.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { announceLoginEnded, FORBIDDEN } from "../../api/error";
import type { Lacking, Pod } from "../../api/types";
import { CloseCode, type Ending, type Ready, type Status } from "../../terminal/protocol";
import { TerminalView } from "../../terminal/view";
import { asText } from "../../text";
import { MissingRights, Notice, Problem } from "../../widgets/notices";
import type { Tab, TerminalTabs } from "./tabs";

interface PaneProps {
  pod: Pod;
  tab: Tab;
  tabs: TerminalTabs;
  lacking: Lacking;
  isSearching: boolean;
  setSearching(isSearching: boolean): void;
}

export function Pane({ pod, tab, tabs, lacking, isSearching, setSearching }: PaneProps): VNode {
  const [status, setStatus] = useState<Status>("connecting");
  const [ending, setEnding] = useState<Ending>();
  // What the operator says about where a debug container's shell is.
  const [debugNote, setDebugNote] = useState("");
  const isActive = tab === tabs.active;
  const { container, cmd, debug, session } = tab;

  function handleReady(ready: Ready): void {
    tabs.update(tab.id, { session: ready.session });
    if (debug) setDebugNote(ready.message);
  }

  function handleEnd(newEnding: Ending): void {
    if (newEnding.closeCode === CloseCode.unauthenticated) announceLoginEnded();
    // A paused step's pod is a copy, so adding a container to it needs no asking.
    const isPaused = pod.pauses.some((pause) => pause.container === container);
    if (isPaused && needsDebugContainer(tab, newEnding)) {
      reopenInDebugContainer(tab, tabs);
      return;
    }
    tabs.update(tab.id, { hasEnded: true });
    setEnding(newEnding);
  }

  return (
    <div class="pane" role="tabpanel" aria-label={tab.title} data-active={isActive}>
      {!ending && status !== "open" && (
        <p class="waiting" role="status">
          <span class="spinner" />
          {describeWait(tab, status)}
        </p>
      )}
      {!ending && <Notice kind="info">{debugNote}</Notice>}
      {ending && <EndNotice pod={pod} tab={tab} tabs={tabs} lacking={lacking} ending={ending} />}
      <TerminalView
        target={{ namespace: pod.namespace, pod: pod.name, container, cmd, debug, session }}
        isActive={isActive}
        isSearching={isActive && isSearching}
        setSearching={setSearching}
        onStatus={setStatus}
        onReady={handleReady}
        onEnd={handleEnd}
        onLeaveKey={focusSelectedTab}
      />
    </div>
  );
}

function describeWait(tab: Tab, status: Status): string {
  if (status === "reconnecting") return "Reconnecting… Your shell is being held for you.";
  if (tab.debug) return "Starting a debug container…";
  return "Connecting…";
}

function focusSelectedTab(): void {
  document.querySelector<HTMLElement>('.console [aria-selected="true"]')?.focus();
}

function needsDebugContainer(tab: Tab, ending: Ending): boolean {
  return ending.reason === "NoShell" && !tab.debug;
}

function reopenInDebugContainer(tab: Tab, tabs: TerminalTabs): void {
  tabs.replace(tab.id, { container: tab.container, cmd: tab.cmd, debug: true });
}

interface EndNoticeProps {
  pod: Pod;
  tab: Tab;
  tabs: TerminalTabs;
  lacking: Lacking;
  ending: Ending;
}

/** Says why the terminal ended, and offers the next step. */
function EndNotice({ pod, tab, tabs, lacking, ending }: EndNoticeProps): VNode {
  if (ending.closeCode === CloseCode.forbidden) {
    return <Problem error={{ code: FORBIDDEN, message: ending.error }} />;
  }
  if (needsDebugContainer(tab, ending)) {
    return (
      <Notice kind="info">
        This image has no shell. A debug container beside it has one, and sees its files and
        processes.
        <button
          type="button"
          class="primary"
          disabled={lacking.debugContainer.length > 0}
          onClick={() => reopenInDebugContainer(tab, tabs)}
        >
          Attach debug container
        </button>
        <MissingRights action="attach one" lacking={lacking.debugContainer} />
      </Notice>
    );
  }
  const { container, debug } = tab;
  const canReopen = pod.phase === "Running" && ending.closeCode !== CloseCode.unauthenticated;
  return (
    <Notice kind={ending.error ? "error" : "info"}>
      {describeEnding(tab, ending)}
      {canReopen && (
        <button type="button" onClick={() => tabs.replace(tab.id, { container, debug })}>
          New shell
        </button>
      )}
    </Notice>
  );
}

function describeEnding(tab: Tab, ending: Ending): string {
  if (ending.error) return asText(ending.error);
  const program = tab.cmd ? "command" : "shell";
  return `The ${program} exited with code ${ending.code}.`;
}
