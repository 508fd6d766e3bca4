// A second web server on this machine, for flags that the demo's does not have. It uses the same ServiceAccount.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { inject } from "vitest";
import { kubectl, output } from "./programs";
import { BINARY } from "./settings";
import { unique } from "./space";
import { until } from "./wait";
import { Web } from "./web";

// Each of the runner's workers has a range of its own.
const PORTS_PER_WORKER = 200;
const taken = new Set();

async function canListenOn(port) {
  const listener = createServer().listen(port, "127.0.0.1");
  try {
    await once(listener, "listening");
    return true;
  } catch {
    return false;
  } finally {
    await new Promise((resolve) => listener.close(resolve));
  }
}

/** From below the range that the kernel gives to outgoing connections, so that none takes it in the meantime. */
export async function freePort() {
  const first = 21000 + PORTS_PER_WORKER * Number(process.env.VITEST_POOL_ID);
  for (let port = first; port < first + PORTS_PER_WORKER; port++) {
    if (taken.has(port)) continue;
    taken.add(port);
    if (await canListenOn(port)) return port;
  }
  throw new Error(`none of the ${PORTS_PER_WORKER} ports from ${first} is free`);
}

export async function kubeconfigOf(account, namespace = "stepshell") {
  const config = JSON.parse(
    await output(kubectl(["config", "view", "--raw", "--minify", "--output", "json"])),
  );
  config.users[0].user = {
    token: await output(kubectl(["create", "token", account, "--namespace", namespace])),
  };
  const file = join(inject("scratch"), unique("kubeconfig"));
  writeFileSync(file, JSON.stringify(config));
  return file;
}

let frontendKubeconfig: Promise<string>;

/** Flags are given without their dashes. The server ends with the test. */
export async function startServer(
  onTestFinished,
  flags,
  { env = {}, path = "", port = undefined } = {},
) {
  frontendKubeconfig ??= kubeconfigOf("stepshell-frontend-server");
  port ??= await freePort();
  const site = `http://localhost:${port}${path}`;
  const all = {
    listen: `127.0.0.1:${port}`,
    "base-url": site,
    kubeconfig: await frontendKubeconfig,
    ...flags,
  };
  const args = Object.entries(all).map(([flag, value]) => `--${flag}=${value}`);
  const child = spawn(BINARY, ["frontend-server", ...args], { env });
  const exited = once(child, "close");
  const stop = (signal = "SIGTERM") => {
    child.kill(signal);
    return exited;
  };
  const server = { site, port, pid: child.pid, web: new Web(site), stdout: "", stderr: "", stop };
  for (const stream of ["stdout", "stderr"])
    child[stream].on("data", (chunk) => (server[stream] += chunk));
  onTestFinished(() => stop("SIGKILL"));
  const probe = new Web(`http://localhost:${port}`);
  await until(
    "the server",
    async () => child.exitCode !== null || (await probe.send("GET", "/readyz")).status === 200,
  );
  if (child.exitCode !== null) throw new Error(`the server exited: ${server.stderr}`);
  return server;
}
