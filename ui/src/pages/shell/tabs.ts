// The terminals of one pod in one browser tab. A reload comes back to all of them.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Pod } from "../../api";
import { shellLink } from "../../links";

/** Each holds two connections to the cluster and a scrollback. */
export const MAX_TABS = 8;

interface Wish {
  container: string;
  cmd?: string;
  /** Through a debug container beside `container`. */
  debug?: boolean;
  session?: string;
}

export interface Tab extends Wish {
  id: number;
  title: string;
  hasEnded?: boolean;
}

export interface TerminalTabs {
  all: Tab[];
  active?: Tab;
  isFull: boolean;
  /** In place of the tab `replacing`, if given. */
  open(wish: Wish, replacing?: number): void;
  update(id: number, change: Partial<Tab>): void;
  select(id: number): void;
  close(id: number): void;
}

export function useTerminalTabs({ namespace, name }: Pod, first: Wish | undefined): TerminalTabs {
  const storageKey = `stepshell.tabs.${namespace}/${name}`;
  const lastId = useRef(0);
  const make = ({ container, cmd, debug, session }: Wish): Tab => {
    const title = cmd ?? (debug ? `${container} (debug)` : container);
    return { container, cmd, debug, session, title, id: ++lastId.current };
  };
  const isFirst = ({ container, session, cmd }: Wish): boolean =>
    first?.session ? session === first.session : container === first?.container && !cmd;
  const [all, setAll] = useState(() => {
    const stored: Wish[] = JSON.parse(sessionStorage.getItem(storageKey) ?? "[]");
    return (!first || stored.some(isFirst) ? stored : [...stored, first])
      .slice(-MAX_TABS)
      .map(make);
  });
  const [selected, select] = useState(all.find(isFirst)?.id);
  const active = all.find(({ id }) => id === selected) ?? all.at(-1);

  useEffect(() => {
    // Only what has a session is stored, so that coming back never runs a command again.
    sessionStorage.setItem(
      storageKey,
      JSON.stringify(all.filter(({ session, hasEnded }) => session && !hasEnded)),
    );
    // A link's command stays in the address until the user has answered it.
    if (!active || !first) return;
    const session = active.hasEnded ? undefined : active.session;
    history.replaceState(
      null,
      "",
      shellLink(namespace, name, { container: active.container, session }),
    );
  }, [all, active, !first]);

  return {
    all,
    active,
    isFull: all.length >= MAX_TABS,
    select,
    open(wish, replacing) {
      const tab = make(wish);
      setAll((old) =>
        replacing ? old.map((other) => (other.id === replacing ? tab : other)) : [...old, tab],
      );
      select(tab.id);
    },
    update: (id, change) =>
      setAll((old) => old.map((tab) => (tab.id === id ? { ...tab, ...change } : tab))),
    close: (id) => setAll((old) => old.filter((tab) => tab.id !== id)),
  };
}
