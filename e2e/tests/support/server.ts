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

const taken = new Set();

/** From below the range that the kernel gives to outgoing connections, so that none takes it in the meantime. */
export async function freePort() {
  const first = 21000 + 200 * Number(process.env.VITEST_POOL_ID);
  for (let port = first; port < first + 200; port++) {
    if (taken.has(port)) continue;
    taken.add(port);
    const listener = createServer().listen(port, "127.0.0.1");
    const isFree = await once(listener, "listening").then(Boolean, () => false);
    await new Promise((resolve) => listener.close(resolve));
    if (isFree) return port;
  }
  throw new Error(`none of the 200 ports from ${first} is free`);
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
