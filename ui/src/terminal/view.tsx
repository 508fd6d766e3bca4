import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Connection, type Ending, type Target } from "./connection";

/** One terminal for the life of the component. Change its key to get another. */
export function TerminalView({ target, onEnd }: { target: Target; onEnd: (ending: Ending) => void }): VNode {
  const host = useRef<HTMLDivElement>(null);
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

    const connection = new Connection(document.baseURI, target, {
      output: (bytes) => terminal.write(bytes),
      end: onEnd,
    });
    connection.resize(terminal.cols, terminal.rows);
    terminal.onResize(({ cols, rows }) => connection.resize(cols, rows));
    terminal.onData((text) => connection.send(new TextEncoder().encode(text)));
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
