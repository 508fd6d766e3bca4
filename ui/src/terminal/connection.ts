// The terminal's socket protocol: flow control, and coming back after a drop. It knows nothing of the DOM.

export interface Target {
  ns: string;
  pod: string;
  container?: string;
  cmd?: string;
  debug?: boolean;
  /** An existing session to return to, or to claim. */
  session?: string;
}

export interface Ready {
  session: string;
  container: string;
  message: string;
}

export interface Ending {
  code: number;
  error: string;
  reason?: string;
  closeCode: number;
}

export type Status = "connecting" | "open" | "reconnecting";

export interface Listener {
  /** Calls `shown` when the bytes are on the screen. Replayed bytes have been shown before, in a page that has gone. */
  output(bytes: Uint8Array, isReplayed: boolean, shown: () => void): void;
  status(status: Status): void;
  ready(ready: Ready): void;
  end(ending: Ending): void;
}

type ServerMessage =
  | ({ type: "ready"; offset: number; replayedUntil: number } & Ready)
  | { type: "alive"; seconds: number }
  | ({ type: "exit" } & Omit<Ending, "closeCode">);

// Well under the server's limit on one message.
const INPUT_CHUNK = 32 * 1024;
// Well under the server's window.
const BYTES_PER_ACK = 16 * 1024;
const MAX_EARLY_INPUT = 64 * 1024;
const RETRY_DELAYS_MS = [200, 1000, 2000, 4000];
// The server holds a terminal for a grace period that we do not know, and says so when that is over.
const GIVE_UP_AFTER_MS = 30 * 60_000;
const SERVER_ERROR = 4500;
const FIRST_SILENCE_MS = 90_000;
const MISSED_SIGNS_OF_LIFE = 2.5;

export class Connection {
  private socket?: WebSocket;
  private session?: string;
  private received = 0;
  private acknowledged = 0;
  private replayedUntil?: number;
  private isOpen = false;
  private early: Uint8Array<ArrayBuffer>[] = [];
  private retries = 0;
  private droppedAt?: number;
  private silenceMs = FIRST_SILENCE_MS;
  private timer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly base: string,
    private readonly target: Target,
    private size: { cols: number; rows: number },
    private readonly listener: Listener,
  ) {
    this.session = target.session;
    listener.status("connecting");
    this.connect();
  }

  /** What is typed before the first prompt is kept. What is typed during a drop is not: it may be stale by then. */
  send(bytes: Uint8Array<ArrayBuffer>): void {
    if (this.isOpen) {
      for (let start = 0; start < bytes.length; start += INPUT_CHUNK) {
        this.socket?.send(bytes.subarray(start, start + INPUT_CHUNK));
      }
    } else if (
      this.replayedUntil === undefined &&
      this.early.reduce((sum, one) => sum + one.length, 0) < MAX_EARLY_INPUT
    ) {
      this.early.push(bytes);
    }
  }

  resize(cols: number, rows: number): void {
    this.size = { cols, rows };
    this.say({ type: "resize", cols, rows });
  }

  /** Ends the session. */
  close(): void {
    this.release()?.close(1000);
  }

  private connect(): void {
    const { ns, pod, container = "", cmd = "", debug = false } = this.target;
    const what = this.session
      ? { session: this.session, offset: this.received }
      : { pod, container, cmd, debug };
    const fields = Object.entries({ ns, ...what, ...this.size, acks: true }).map(
      ([name, value]) => [name, `${value}`],
    );
    const address = new URL(`ws/exec?${new URLSearchParams(fields)}`, this.base);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = new WebSocket(address);
    socket.binaryType = "arraybuffer";
    this.socket = socket;
    this.expectLife();

    let exit: Omit<Ending, "closeCode"> | undefined;
    socket.onmessage = ({ data }: MessageEvent<ArrayBuffer | string>) => {
      const message: ServerMessage | undefined =
        typeof data === "string" ? JSON.parse(data) : undefined;
      if (!message) this.show(new Uint8Array(data as ArrayBuffer));
      else if (message.type === "ready") this.begin(message);
      else if (message.type === "alive")
        this.silenceMs = message.seconds * 1000 * MISSED_SIGNS_OF_LIFE;
      else if (message.type === "exit") exit = message;
      this.expectLife();
    };
    socket.onclose = ({ code }) => {
      this.release();
      // A return can fail for a passing fault of the cluster, with the terminal still held.
      const isWorthRetrying =
        code === SERVER_ERROR && this.retries > 0 && this.retries <= RETRY_DELAYS_MS.length;
      if (exit && !isWorthRetrying) this.listener.end({ ...exit, closeCode: code });
      else this.retry();
    };
  }

  private begin(ready: Extract<ServerMessage, { type: "ready" }>): void {
    if (ready.offset > this.received) {
      this.listener.output(
        new TextEncoder().encode("[stepshell: earlier output is no longer held]\r\n"),
        false,
        () => {},
      );
    }
    this.session = ready.session;
    this.received = ready.offset;
    this.acknowledged = ready.offset;
    // After a mere drop, this terminal has seen none of what follows.
    this.replayedUntil = this.replayedUntil === undefined ? ready.replayedUntil : 0;
    this.isOpen = true;
    this.retries = 0;
    this.droppedAt = undefined;
    this.say({ type: "resize", ...this.size });
    for (const bytes of this.early.splice(0)) this.send(bytes);
    this.listener.ready(ready);
    this.listener.status("open");
  }

  private show(bytes: Uint8Array): void {
    const isReplayed = this.received < (this.replayedUntil ?? 0);
    this.received += bytes.length;
    const offset = this.received;
    this.listener.output(bytes, isReplayed, () => {
      if (offset - this.acknowledged < BYTES_PER_ACK) return;
      this.acknowledged = offset;
      this.say({ type: "ack", offset });
    });
  }

  private say(message: object): void {
    if (this.isOpen) this.socket?.send(JSON.stringify(message));
  }

  /** A browser does not notice a dead connection while it has nothing to send. */
  private expectLife(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      // A close code of our own tells the server that we mean to come back.
      this.release()?.close(4000);
      this.retry();
    }, this.silenceMs);
  }

  private retry(): void {
    this.droppedAt ??= Date.now();
    if (!this.session || Date.now() - this.droppedAt > GIVE_UP_AFTER_MS) {
      const advice =
        "Open stepshell at its configured address, through proxies that allow WebSockets.";
      const error = this.session
        ? "The connection to stepshell was lost."
        : `The terminal could not connect. ${advice}`;
      this.listener.end({ code: -1, error, closeCode: 1006 });
      return;
    }
    this.listener.status("reconnecting");
    this.timer = setTimeout(
      () => this.connect(),
      RETRY_DELAYS_MS[Math.min(this.retries++, RETRY_DELAYS_MS.length - 1)],
    );
  }

  private release(): WebSocket | undefined {
    const socket = this.socket;
    clearTimeout(this.timer);
    this.isOpen = false;
    this.socket = undefined;
    if (socket) {
      socket.onmessage = null;
      socket.onclose = null;
    }
    return socket;
  }
}
