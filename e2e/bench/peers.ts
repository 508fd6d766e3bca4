// Three ways to a shell in pod `app`, behind one client. Each starts on this machine, and acts as alice.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import WebSocket from "ws";
import { kubectl, output } from "../tests/support/programs";
import { freePort, startServer } from "../tests/support/server";
import { KUBECONFIG } from "../tests/support/settings";
import { until } from "../tests/support/wait";
import { timed } from "./figures";

export const PROMPT = "/ # ";
const BYTES_PER_ACK = 16 << 10;
const KEPT_CHARS = 64;

// The byte that starts a frame of input, and one of output. Our own frames have none.
const TTYD_CHANNELS = { input: "0".charCodeAt(0), output: "0".charCodeAt(0) };
const KUBERNETES_CHANNELS = { input: 0, output: 1 };

class Shell {
  received = 0;
  private tail = "";
  private waiter = undefined;

  constructor(
    readonly socket,
    private readonly channels = undefined,
  ) {
    socket.on("error", (error) => this.waiter?.reject(error));
    socket.on("close", (code) =>
      this.waiter?.reject(new Error(`closed with ${code} after ${this.tail}`)),
    );
    socket.on("message", (frame, isBinary) => {
      if (!isBinary) return;
      if (channels && frame[0] !== channels.output) return;
      const bytes = channels ? frame.subarray(1) : frame;
      this.received += bytes.length;
      this.tail = (this.tail + bytes.subarray(-KEPT_CHARS).toString("latin1")).slice(-KEPT_CHARS);
      if (this.waiter && this.tail.includes(this.waiter.text)) this.waiter.resolve();
    });
  }

  /** Types, then waits until the output ends near `text`. */
  until(text, typed = "") {
    this.tail = "";
    if (typed) this.type(typed);
    return new Promise((resolve, reject) => {
      this.waiter = { text, resolve, reject };
    });
  }

  type(text) {
    const prefix = this.channels ? [this.channels.input] : [];
    this.socket.send(Buffer.concat([Buffer.from(prefix), Buffer.from(text)]));
  }

  async close() {
    this.waiter = undefined;
    this.type("\x03\nexit\n");
    this.socket.close(1000);
    await once(this.socket, "close");
  }
}

/** Each peer has a `port`, a `pid` if it is a process, and `open(port)`, which returns at the first prompt. */
export async function startPeers(onTestFinished, space) {
  await space.startPod("app", { command: ["sh", "-c", "while :; do sleep 3600; done"] });
  const peers = {
    ours: await ours(onTestFinished, space),
    ttyd: await ttyd(onTestFinished, space),
    floor: await floor(space),
  };
  for (const peer of Object.values(peers)) {
    peer.open = async (port = peer.port) => {
      const shell = peer.connect(port);
      await shell.until(PROMPT);
      return shell;
    };
  }
  return peers;
}

/** Opens a shell in which only the terminal's echo answers a key. */
export async function startEchoing(peer) {
  const shell = await peer.open();
  // The quotes keep the echo of the line itself from matching.
  await shell.until("go\r\n", "echo g''o; exec cat >/dev/null\n");
  return shell;
}

/** Types one key, after `count` others, and times its echo. */
export function timeKey(shell, count) {
  // A terminal holds only so much of one line.
  const endsLine = count % 64 === 0;
  const key = endsLine ? "\n" : "abcdefgh"[count % 8];
  return timed(() => shell.until(key, key));
}

async function ours(onTestFinished, space) {
  const limits = { "terminal.max-per-user": 1000, "terminal.max-per-minute": 10_000 };
  const { port, pid, site, web } = await startServer(onTestFinished, {
    "auth.mode": "none",
    "dev.user": "alice",
    ...limits,
  });
  const connect = (port) => {
    const address = `ws://127.0.0.1:${port}/ws/exec?ns=${space.name}&pod=app&cols=80&rows=24&acks=true`;
    const shell = new Shell(new WebSocket(address, { origin: site }));
    // As the page does.
    let acknowledged = 0;
    shell.socket.on("message", () => {
      if (shell.received - acknowledged < BYTES_PER_ACK) return;
      acknowledged = shell.received;
      shell.socket.send(JSON.stringify({ type: "ack", offset: acknowledged }));
    });
    return shell;
  };
  return { port, pid, web, connect };
}

async function ttyd(onTestFinished, space) {
  const port = await freePort();
  const command = ["kubectl", "--as=alice", "-n", space.name, "exec", "-it", "app", "--", "sh"];
  const env = { ...process.env, KUBECONFIG };
  const flags = ["--writable", "--interface", "127.0.0.1", "--port", port];
  const child = spawn("ttyd", [...flags, ...command], { env, stdio: "ignore" });
  onTestFinished(() => child.kill());
  await until("ttyd", () => once(connect(port, "127.0.0.1").end(), "connect"));
  const open = (port) => {
    const socket = new WebSocket(`ws://127.0.0.1:${port}/ws`, "tty", { perMessageDeflate: false });
    socket.on("open", () => socket.send(JSON.stringify({ columns: 80, rows: 24 })));
    return new Shell(socket, TTYD_CHANNELS);
  };
  return { port, pid: child.pid, connect: open };
}

/** The API server's address, and the options that reach it as alice. */
export async function directAccess() {
  const { clusters, users } = JSON.parse(
    await output(kubectl(["config", "view", "--raw", "--minify", "-o=json"])),
  );
  const options = {
    ca: atob(clusters[0].cluster["certificate-authority-data"]),
    cert: atob(users[0].user["client-certificate-data"]),
    key: atob(users[0].user["client-key-data"]),
    headers: { "Impersonate-User": "alice" },
  };
  return { server: clusters[0].cluster.server, options };
}

async function floor(space) {
  const { server, options } = await directAccess();
  const path = `${space.path("Pod", "app")}/exec?command=sh&stdin=true&stdout=true&tty=true`;
  const connect = (port) =>
    new Shell(
      new WebSocket(`wss://127.0.0.1:${port}${path}`, "v5.channel.k8s.io", options),
      KUBERNETES_CHANNELS,
    );
  return { port: new URL(server).port, connect };
}
