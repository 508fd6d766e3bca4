// Of several operators one acts, and only while it can renew its Lease.
import { expect } from "vitest";
import { metricsOf, podsOf, scale } from "../support/install";
import { call, pathOf } from "../support/kube";
import { parked, test } from "../support/space";
import { until } from "../support/wait";

const ROLE = pathOf("Role", "stepshell", "stepshell-operator");
const spec = { workflowRef: { name: "parked" } };

async function leaders() {
  const pods = await podsOf("operator");
  const metrics = await Promise.all(pods.map(metricsOf));
  return pods.filter((_, index) => /^stepshell_leading 1$/m.test(metrics[index])).map(({ metadata }) => metadata.name);
}

test("a standby takes over, and a leader that cannot renew stops", async ({ space, onTestFinished }) => {
  await space.create(parked());
  onTestFinished(() => scale("operator", 1).then(() => until("a leader", async () => (await leaders()).length === 1)));
  await scale("operator", 2);
  const [first, ...others] = await leaders();
  expect(others).toEqual([]);
  await call("DELETE", pathOf("Pod", "stepshell", first));
  await until("another leader", async () => (await leaders()).some((name) => name !== first));
  await space.reaches("DebugRun", await space.request("DebugRun", spec), "Succeeded");

  const { rules } = await call("GET", ROLE);
  const restore = () => call("PATCH", `${ROLE}?fieldManager=helm`, { rules });
  onTestFinished(restore);
  await call("PATCH", `${ROLE}?fieldManager=helm`, {
    rules: rules.filter(({ resources }) => !resources.includes("leases")),
  });
  await until("the leader to step down", async () => (await leaders()).length === 0);
  const waiting = await space.request("DebugRun", spec);
  await space.startPod("time-passes");
  expect((await space.get("DebugRun", waiting)).status).toBeUndefined();
  await restore();
  await space.reaches("DebugRun", waiting, "Succeeded");
  expect(await space.list("Workflow")).toHaveLength(3);
});
