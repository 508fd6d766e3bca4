// No guard, no action.
import { afterEach, expect } from "vitest";
import { auditedCalls } from "../support/audit";
import { CHART, helm, isReady, operatorReadiness, podsOf } from "../support/install";
import { condition, manifest } from "../support/kube";
import { kubectl, output } from "../support/programs";
import { OWN_ACCOUNTS } from "../support/settings";
import { parked, test } from "../support/space";
import { until } from "../support/wait";

const GUARD = `${CHART}/files/guard.yaml`;
const spec = { workflowRef: { name: "parked" }, breakpoints: [{ when: "Before" }] };

/** The repair that the operator's message gives. */
async function repair() {
  await output(kubectl(["delete", "--ignore-not-found", "--filename", GUARD]));
  await until("the operator to notice", async () =>
    (await operatorReadiness()).includes("is missing"),
  );
  await output(helm(["upgrade", "stepshell", CHART, "--reuse-values"]));
  await until(
    "the operator",
    async () => (await operatorReadiness()) === "ok" && (await podsOf("operator")).every(isReady),
  );
}

afterEach(async () => {
  if ((await operatorReadiness()) !== "ok") await repair();
});

test("with the policy removed a forged object gets in, and is never acted on", async ({
  space,
}) => {
  await space.create(parked());
  const earlier = await space.request("DebugRun", spec);
  const [{ pod }] = (await space.reaches("DebugRun", earlier, "Paused")).status.paused;

  await output(kubectl(["delete", "--filename", GUARD]));
  const forged = manifest("DebugRun", "forged", {
    spec: { ...spec, requester: { user: "admin", groups: ["system:masters"] } },
  });
  await until("the API server to drop the policy", () => space.create(forged, { as: "alice" }));
  const held = await space.waitFor("DebugRun", "forged", "to be judged", (run) =>
    condition(run, "Accepted"),
  );
  expect(condition(held, "Accepted")).toMatchObject({ status: "False", reason: "GuardMissing" });
  expect(await space.stepshell(["doctor"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/FAULT policy: .*\n +fix: /),
  });

  await repair();
  for (const name of ["forged", earlier]) {
    expect(condition(await space.reaches("DebugRun", name, "Failed"), "Accepted")).toMatchObject({
      status: "False",
      reason: "GuardChanged",
    });
  }
  const ours = (await auditedCalls(space.name)).filter(({ account }) =>
    OWN_ACCOUNTS.includes(account),
  );
  expect(new Set(ours.map(({ as }) => as))).toEqual(new Set([undefined, "alice"]));
  expect(await space.list("Workflow")).toHaveLength(2);

  await space.release(pod);
  await space.reaches("Workflow", pod, "Succeeded");
});

test("a binding that was switched off and on again is not trusted", async ({ space }) => {
  await space.create(parked());
  const binding = (await output(kubectl(["get", "--filename", GUARD, "--output", "name"]))).split(
    "\n",
  )[1];
  for (const action of ["Warn", "Deny"]) {
    await output(
      kubectl([
        "patch",
        binding,
        "--type=merge",
        "--patch",
        `{"spec":{"validationActions":["${action}"]}}`,
      ]),
    );
  }
  const name = await space.request("DebugRun", spec);
  const run = await space.waitFor("DebugRun", name, "to be judged", (run) =>
    condition(run, "Accepted"),
  );
  expect(condition(run, "Accepted")).toMatchObject({
    status: "False",
    message: expect.stringContaining("has been edited"),
  });
  expect(await space.list("Workflow")).toHaveLength(1);
  await until("the operator to be unready", async () =>
    (await operatorReadiness()).includes("has been edited"),
  );
});
