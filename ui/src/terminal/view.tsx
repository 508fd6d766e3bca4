import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Connection, type Listener, type Target } from "./connection";

/** One terminal for the life of the component. Change its key to get another. */
export function TerminalView({ target, events }: { target: Target; events: Omit<Listener, "output"> }): VNode {
  const host = useRef<HTMLDivElement>(null);
  const latest = useRef(events);
  latest.current = events;
  useEffect(() => {
    if (!host.current) return;
    const terminal = new Terminal({
      cursorBlink: true,
      fontFamily: 'ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace',
      fontSize: 14,
      scrollback: 10_000,
      theme: { background: "#11151c" },
    });
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    terminal.open(host.current);
    fit.fit();
    terminal.focus();

    // Old output can hold questions to the terminal, whose answers would now be typed into the shell.
    let replaying = 0;
    const connection = new Connection(
      document.baseURI,
      target,
      { cols: terminal.cols, rows: terminal.rows },
      {
        output(bytes, isReplayed, shown) {
          if (isReplayed) replaying++;
          terminal.write(bytes, () => {
            if (isReplayed) replaying--;
            shown();
          });
        },
        status: (status) => latest.current.status(status),
        ready: (ready) => latest.current.ready(ready),
        end: (ending) => latest.current.end(ending),
      },
    );
    terminal.onResize(({ cols, rows }) => connection.resize(cols, rows));
    terminal.onData(
      (text) => (replaying && text.startsWith("\x1b")) || connection.send(new TextEncoder().encode(text)),
    );
    terminal.onBinary((text) => connection.send(Uint8Array.from(text, (character) => character.charCodeAt(0))));
    const observer = new ResizeObserver(() => fit.fit());
    observer.observe(host.current);
    return () => {
      observer.disconnect();
      connection.close();
      terminal.dispose();
    };
  }, []);
  return (
    <div class="terminal-frame">
      <div ref={host} />
    </div>
  );
}
