// How soon the operator acts.
import { call } from "../tests/support/kube";
import { Run } from "../tests/support/runs";
import { shellTemplate, test, workflowOf } from "../tests/support/space";
import { atMost, quantile, record } from "./figures";
import { watchFor } from "./watch";

const ROUNDS = 9;
const now = () => performance.timeOrigin + performance.now();

test("operator", async ({ space }) => {
  // The step waits, so that its pause begins in a pod that is known to run.
  await space.create(workflowOf("w", [shellTemplate("step", "sleep 3")], { suspend: true }));
  const submitted = [];
  const reported = [];
  const released = [];
  const seen = new Set();
  for (let round = 0; round < ROUNDS; round++) {
    const copy = await watchFor(
      space.path("Workflow"),
      ({ metadata }) => metadata.ownerReferences && !seen.has(metadata.name),
    );
    const pause = await watchFor(
      space.path("DebugRun"),
      ({ status }) => status?.phase === "Paused",
    );
    const asked = now();
    const run = await Run.start(space, { breakpoints: [{ when: "After" }] });
    submitted.push((await copy.found).at - asked);
    seen.add((await copy.found).object.metadata.name);

    const { object, at } = await pause.found;
    const [{ pod }] = object.status.paused;
    const log = await call("GET", `${space.path("Pod", pod)}/log?container=main&timestamps=true`);
    const pauseLine = log.split("\n").find((line) => line.includes("state=after"));
    const [pausedAt] = pauseLine.split(" ");
    reported.push(at - Date.parse(pausedAt));

    const done = await watchFor(
      space.path("StepRelease"),
      ({ spec, status }) => spec.podRef.name === pod && status?.phase === "Released",
    );
    const told = now();
    await space.request("StepRelease", { podRef: { name: pod } });
    released.push((await done.found).at - told);
    await run.reaches("Succeeded");
  }
  record(
    "DebugRun created to Workflow created, p50",
    "ms",
    { ours: quantile(submitted) },
    atMost(100),
  );
  record("Pause begun to status, p50", "ms", { ours: quantile(reported) }, atMost(500));
  record(
    "StepRelease created to marker written and reported, p50",
    "ms",
    { ours: quantile(released) },
    atMost(200),
  );
});
