// xterm.js, made to behave as a desktop terminal and joined to a connection.
import { FitAddon } from "@xterm/addon-fit";
import { SearchAddon } from "@xterm/addon-search";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { Terminal } from "@xterm/xterm";
import { Connection, type Listener, type Target } from "./connection";

interface ScreenListener extends Omit<Listener, "output"> {
  wantsSearch(): void;
  /** Tab belongs to the shell, so the keyboard needs another way out. */
  wantsToLeave(): void;
}

export class Screen {
  readonly search = new SearchAddon();
  private readonly terminal = new Terminal({
    allowProposedApi: true,
    cursorBlink: true,
    fontFamily: 'ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace',
    fontSize: 14,
    minimumContrastRatio: 4.5,
    scrollback: 10_000,
    theme: { background: "#11151c", foreground: "#e4e8ee", selectionBackground: "#31507f" },
  });
  private readonly connection: Connection;
  private readonly observer: ResizeObserver;

  constructor(
    host: HTMLElement,
    target: Target,
    private readonly listener: ScreenListener,
  ) {
    const { terminal } = this;
    const fit = new FitAddon();
    for (const addon of [fit, this.search, new Unicode11Addon(), new WebLinksAddon()])
      terminal.loadAddon(addon);
    terminal.unicode.activeVersion = "11";
    terminal.open(host);
    fit.fit();
    this.observer = new ResizeObserver(() => fit.fit());
    this.observer.observe(host);

    // Old output can hold questions to the terminal, whose answers would now be typed into the shell.
    let replaying = 0;
    const output: Listener["output"] = (bytes, isReplayed, shown) => {
      if (isReplayed) replaying++;
      terminal.write(bytes, () => {
        if (isReplayed) replaying--;
        shown();
      });
    };
    const size = { cols: terminal.cols, rows: terminal.rows };
    const connection = new Connection(document.baseURI, target, size, { ...listener, output });
    this.connection = connection;
    terminal.onResize(({ cols, rows }) => connection.resize(cols, rows));
    terminal.onData(
      (text) =>
        (replaying && text.startsWith("\x1b")) || connection.send(new TextEncoder().encode(text)),
    );
    terminal.onBinary((text) =>
      connection.send(Uint8Array.from(text, (character) => character.charCodeAt(0))),
    );
    terminal.attachCustomKeyEventHandler((event) => !this.takes(event));
  }

  focus(): void {
    this.terminal.focus();
  }

  dispose(): void {
    this.observer.disconnect();
    this.connection.close();
    this.terminal.dispose();
  }

  /** Whether a key is ours, and not the shell's. Pasting is left to the browser. */
  private takes(event: KeyboardEvent): boolean {
    const key = event.key.toLowerCase();
    const isChord = event.metaKey || (event.ctrlKey && event.shiftKey);
    const copies = key === "c" && (isChord || (event.ctrlKey && this.terminal.hasSelection()));
    const shortcuts: Record<string, () => void> = {
      f: this.listener.wantsSearch,
      l: this.listener.wantsToLeave,
    };
    const act = copies
      ? () => this.copy()
      : isChord && (event.shiftKey || key === "f") && shortcuts[key];
    if (!act || event.altKey || event.type !== "keydown") return false;
    event.preventDefault();
    act();
    return true;
  }

  /** Unlike the clipboard API, this works without TLS. With the selection gone, the next Ctrl-C interrupts. */
  private copy(): void {
    document.execCommand("copy");
    this.terminal.clearSelection();
  }
}
