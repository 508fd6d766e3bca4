// One terminal, with what it has to say about itself.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Lacking, LOGIN_ENDED, type Pod } from "../../api";
import type { Ending, Status } from "../../terminal/connection";
import { TerminalView } from "../../terminal/view";
import { asText } from "../../text";
import { Notice, Problem, Refused } from "../../widgets/states";
import type { Tab, TerminalTabs } from "./tabs";

const UNAUTHENTICATED = 4401;
const FORBIDDEN = 4403;

interface PaneProps {
  pod: Pod;
  tab: Tab;
  tabs: TerminalTabs;
  lacking: Partial<Lacking>;
  isActive: boolean;
  isSearching: boolean;
  setSearching(isSearching: boolean): void;
}

export function Pane(props: PaneProps): VNode {
  const { pod, tab, tabs, isActive, isSearching, setSearching } = props;
  const [status, setStatus] = useState<Status>();
  const [ending, setEnding] = useState<Ending>();
  const [whereabouts, setWhereabouts] = useState("");

  function end(ending: Ending): void {
    if (ending.closeCode === UNAUTHENTICATED) dispatchEvent(new Event(LOGIN_ENDED));
    // A paused step's pod is a copy, so adding a container to it needs no asking.
    if (
      ending.reason === "NoShell" &&
      !tab.debug &&
      pod.pauses.some(({ container }) => container === tab.container)
    ) {
      tabs.open({ container: tab.container, cmd: tab.cmd, debug: true }, tab.id);
    } else {
      tabs.update(tab.id, { hasEnded: true });
      setEnding(ending);
    }
  }

  return (
    <div class="pane" role="tabpanel" aria-label={tab.title} data-active={isActive}>
      {!ending && status !== "open" && (
        <p class="waiting" role="status">
          <span class="spinner" />
          {status === "reconnecting"
            ? "Reconnecting… Your shell is being held for you."
            : tab.debug
              ? "Starting a debug container…"
              : "Connecting…"}
        </p>
      )}
      <Notice kind="info">{!ending && whereabouts}</Notice>
      {ending && <Ended {...props} ending={ending} />}
      <TerminalView
        target={{ ns: pod.namespace, pod: pod.name, ...tab }}
        events={{
          end,
          status: setStatus,
          ready({ session, message }) {
            tabs.update(tab.id, { session });
            if (tab.debug) setWhereabouts(message);
          },
        }}
        isActive={isActive}
        isSearching={isActive && isSearching}
        setSearching={setSearching}
        leave={() =>
          document.querySelector<HTMLElement>('.console [aria-selected="true"]')?.focus()
        }
      />
    </div>
  );
}

function Ended({ pod, tab, tabs, lacking, ending }: PaneProps & { ending: Ending }): VNode {
  const { container, debug } = tab;
  if (ending.closeCode === FORBIDDEN)
    return <Problem error={{ code: 403, message: ending.error }} />;
  if (ending.reason === "NoShell" && !debug) {
    return (
      <Notice kind="info">
        This image has no shell. A debug container beside it has one, and sees its files and
        processes.
        <button
          type="button"
          class="primary"
          disabled={!!lacking.debugContainer?.length}
          onClick={() => tabs.open({ container, cmd: tab.cmd, debug: true }, tab.id)}
        >
          Attach debug container
        </button>
        <Refused what="attach one" lacking={lacking.debugContainer} />
      </Notice>
    );
  }
  return (
    <Notice kind={ending.error ? "error" : "info"}>
      {asText(ending.error) ||
        `The ${tab.cmd ? "command" : "shell"} exited with code ${ending.code}.`}
      {pod.phase === "Running" && ending.closeCode !== UNAUTHENTICATED && (
        <button type="button" onClick={() => tabs.open({ container, debug }, tab.id)}>
          New shell
        </button>
      )}
    </Notice>
  );
}
