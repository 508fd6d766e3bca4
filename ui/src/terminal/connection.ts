// The terminal's socket protocol. It knows nothing of the DOM, and bytes stay bytes.

export interface Target {
  ns: string;
  pod: string;
  container: string;
  cmd: string;
}

export interface Ending {
  code: number;
  error: string;
  reason?: string;
}

export interface Listener {
  output(bytes: Uint8Array): void;
  end(ending: Ending): void;
}

type ServerMessage = { type: "ready"; session: string } | ({ type: "exit" } & Ending);

// Well under the server's limit on one message.
const INPUT_CHUNK = 32 * 1024;

export class Connection {
  private readonly socket: WebSocket;
  private size?: { cols: number; rows: number };

  constructor(base: string, target: Target, listener: Listener) {
    const address = new URL(`ws/exec?${new URLSearchParams({ ...target })}`, base);
    address.protocol = address.protocol.replace("http", "ws");
    this.socket = new WebSocket(address);
    this.socket.binaryType = "arraybuffer";

    let ending: Ending = {
      code: -1,
      error:
        "The terminal could not connect. Open stepshell at its configured address, through proxies that allow WebSockets.",
    };
    this.socket.onopen = () => {
      ending = { code: -1, error: "The connection to stepshell was lost." };
      this.sendSize();
    };
    this.socket.onmessage = ({ data }: MessageEvent<ArrayBuffer | string>) => {
      if (typeof data !== "string") return listener.output(new Uint8Array(data));
      const message: ServerMessage = JSON.parse(data);
      if (message.type === "exit") ending = message;
    };
    this.socket.onclose = () => listener.end(ending);
  }

  send(bytes: Uint8Array<ArrayBuffer>): void {
    if (this.socket.readyState !== WebSocket.OPEN) return;
    for (let start = 0; start < bytes.length; start += INPUT_CHUNK) {
      this.socket.send(bytes.subarray(start, start + INPUT_CHUNK));
    }
  }

  resize(cols: number, rows: number): void {
    this.size = { cols, rows };
    this.sendSize();
  }

  close(): void {
    this.socket.onclose = null;
    this.socket.onmessage = null;
    this.socket.close();
  }

  private sendSize(): void {
    if (this.size && this.socket.readyState === WebSocket.OPEN) {
      this.socket.send(JSON.stringify({ type: "resize", ...this.size }));
    }
  }
}
