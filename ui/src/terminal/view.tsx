import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Listener, Target } from "./connection";
import { Screen } from "./screen";

interface ViewProps {
  target: Target;
  events: Omit<Listener, "output">;
  isActive: boolean;
  isSearching: boolean;
  setSearching(isSearching: boolean): void;
  leave(): void;
}

/** One terminal for the life of the component. Change its key to get another. */
export function TerminalView(props: ViewProps): VNode {
  const { isActive, isSearching, setSearching } = props;
  const host = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<Screen>();
  const latest = useRef(props);
  latest.current = props;
  useEffect(() => {
    if (!host.current) return;
    const screen = new Screen(host.current, props.target, {
      status: (status) => latest.current.events.status(status),
      ready: (ready) => latest.current.events.ready(ready),
      end: (ending) => latest.current.events.end(ending),
      wantsSearch: () => latest.current.setSearching(true),
      wantsToLeave: () => latest.current.leave(),
    });
    setScreen(screen);
    return () => screen.dispose();
  }, []);
  useEffect(() => {
    if (isActive && !isSearching) screen?.focus();
  }, [screen, isActive, isSearching]);
  return (
    <div class="terminal-frame">
      <div ref={host} class="terminal-host" />
      {isSearching && screen && <SearchBox screen={screen} close={() => setSearching(false)} />}
    </div>
  );
}

function SearchBox({ screen, close }: { screen: Screen; close(): void }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const [isFound, setFound] = useState(true);
  useEffect(() => input.current?.focus(), []);
  // The newest output is the likeliest to be wanted, so a search goes upwards.
  function find(isUpwards: boolean): void {
    const text = input.current?.value ?? "";
    setFound(
      (isUpwards ? screen.search.findPrevious(text) : screen.search.findNext(text)) || !text,
    );
  }
  function press(event: KeyboardEvent): void {
    if (event.key === "Enter") find(!event.shiftKey);
    if (event.key === "Escape") close();
  }
  return (
    <search class="card bar">
      <input
        ref={input}
        aria-label="Find in the terminal"
        placeholder="Find"
        onInput={() => find(true)}
        onKeyDown={press}
      />
      <span role="status">{!isFound && "No match"}</span>
      <button type="button" aria-label="Earlier match" onClick={() => find(true)}>
        ↑
      </button>
      <button type="button" aria-label="Later match" onClick={() => find(false)}>
        ↓
      </button>
    </search>
  );
}
