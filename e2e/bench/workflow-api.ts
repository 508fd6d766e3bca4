// The page's view of a large workflow, beside reading the same objects straight from the API server.
import { get as getPlain, Agent as PlainAgent } from "node:http";
import { Agent, get } from "node:https";
import { gunzipSync } from "node:zlib";
import { largeWorkflow } from "../tests/support/large";
import { startServer } from "../tests/support/server";
import { test } from "../tests/support/space";
import { atMost, inTurns, quantiles, record, timed } from "./figures";
import { directAccess } from "./peers";

function read(getter, address, options) {
  return new Promise((resolve, reject) => {
    getter(address, options, async (response) => {
      const body = Buffer.concat(await response.toArray());
      if (response.statusCode === 200) resolve(body);
      else reject(new Error(`${address}: ${body}`));
    }).on("error", reject);
  });
}

test("workflow API", async ({ space, onTestFinished }) => {
  const { port } = await startServer(onTestFinished, { "auth.mode": "none", "dev.user": "alice" });
  const { server, options } = await directAccess();
  const direct = { ...options, agent: new Agent({ keepAlive: true }) };
  const plain = { agent: new PlainAgent({ keepAlive: true }) };
  const ours = {};
  for (const size of [1000, 10_000, 40_000]) {
    const name = `w${size}`;
    await space.create(largeWorkflow(name, size));
    const paths = [
      space.path("Workflow", name),
      `${space.path("Pod")}?labelSelector=workflows.argoproj.io/workflow=${name}`,
    ];
    const bare = () => Promise.all(paths.map((path) => read(get, server + path, direct)));
    const view = `http://127.0.0.1:${port}/api/v1/namespaces/${space.name}/workflows/${name}`;
    const contenders = {
      ours: () => read(getPlain, view, plain),
      "bare GET": bare,
      // Argo packs a large list of nodes, and whoever wants to see them has to unpack it.
      async "GET and unpack"() {
        const [workflow] = await bare();
        const { status } = JSON.parse(workflow);
        return (
          status.nodes ?? JSON.parse(gunzipSync(Buffer.from(status.compressedNodes, "base64")))
        );
      },
    };
    const medians = quantiles(await inTurns(31, contenders, timed));
    ours[size] = medians.ours;
    if (size < 40_000)
      record(`Workflow API at ${size} nodes, p50`, "ms", medians, atMost(1.5, "bare GET"));
  }
  // Both of these are stored packed, and the smallest is not.
  record(
    "Workflow API, time a node at 40000 over that at 10000",
    "times",
    { ours: ours[40_000] / ours[10_000] / 4 },
    atMost(1.25),
  );
});
