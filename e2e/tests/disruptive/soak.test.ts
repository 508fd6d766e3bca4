// Many sessions, one after another, leave nothing behind.
import { once } from "node:events";
import { expect } from "vitest";
import { podsOf } from "../support/install";
import { heldStreams, usageOf } from "../support/node";
import { inPod } from "../support/runs";
import { test } from "../support/space";
import { inLanes, until } from "../support/wait";
import { web } from "../support/web";

// `make soak` asks for 2,000.
const SESSIONS = Number(process.env.SOAK_SESSIONS ?? 100);
const LANES = 6;

test(`${SESSIONS} sessions leave the web server's memory and descriptors flat`, {
  timeout: 600_000,
}, async ({ space }) => {
  await space.startPod("app", { command: ["sh", "-c", "while :; do sleep 3600; done"] });
  const [server] = await podsOf("frontend-server");
  async function openAndClose(count) {
    const closes = await inLanes(count, LANES, async (index) => {
      const terminal = web.terminal({ ns: space.name, pod: "app" });
      await once(terminal.socket, "message");
      if (index % 2) terminal.type("exit\n");
      else terminal.socket.close(1000);
      return `${terminal.messages[0].type} ${(await terminal.ended).close}`;
    });
    expect(new Set(closes)).toEqual(new Set(["ready 1000"]));
    await until("every exec to close", async () => (await heldStreams()) === 0);
    return usageOf(server);
  }
  const [warm, after] = [await openAndClose(0.2 * SESSIONS), await openAndClose(0.8 * SESSIONS)];
  console.log({ warm, after });
  // The pool of connections to the API server breathes. At 2,000, a leak of 5 KiB a session shows.
  expect(after.descriptors - warm.descriptors).toBeLessThan(5 * LANES);
  expect(after.mebibytes - warm.mebibytes).toBeLessThan(8);
  await until("every session to end", async () =>
    (await space.list("ShellSession")).every(({ status }) => status.phase === "Ended"),
  );
  const processes = async () => (await inPod(space, "app", "ps -o args")).split("\n").slice(1);
  await expect
    .poll(processes, { timeout: 20_000, interval: 500 })
    .toHaveLength(["its sh", "its sleep", "ps"].length);
});
