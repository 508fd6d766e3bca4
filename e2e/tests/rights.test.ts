// RBAC decides each step, and the API server vouches for who asks.
import { expect } from "vitest";
import { call, condition, manifest } from "./support/kube";
import { DISTROLESS } from "./support/settings";
import { parked, shellTemplate, test, workflowOf } from "./support/space";
import { web } from "./support/web";

const forbidden = (verb, resource) =>
  expect.stringMatching(`is forbidden: User "alice" cannot ${verb} resource "${resource}"`);
const podRef = { name: "app" };

test("each POST route passes on the refusal to create our resource", async ({ space }) => {
  await space.grant("alice", (rules) =>
    rules.filter(({ apiGroups }) => !apiGroups.includes("stepshell.io")),
  );
  for (const [route, body, resource] of [
    ["workflows/w/debug", { stage: "after" }, "debugruns"],
    ["pods/p/debug", {}, "shellsessions"],
    ["pods/p/release", {}, "stepreleases"],
  ]) {
    const answer = await web.post(`namespaces/${space.name}/${route}`, body);
    expect([answer.status, answer.body]).toEqual([
      403,
      { code: 403, error: forbidden("create", resource) },
    ]);
  }
  expect(await web.terminal({ ns: space.name, pod: "p" }).ended).toMatchObject({
    close: 4403,
    error: forbidden("create", "shellsessions"),
  });
});

test("a re-run needs the right to read the workflow and to create one", async ({ space }) => {
  await space.create(parked());
  const rerun = async () =>
    (await web.post(`namespaces/${space.name}/workflows/parked/debug`, { stage: "after" })).body;
  await space.deny("alice", "workflows");
  expect(await rerun()).toEqual({ code: 403, error: forbidden("get", "workflows") });
  await space.grant("alice", (rules) =>
    rules.map((rule) =>
      rule.resources.includes("workflows") ? { ...rule, verbs: ["get"] } : rule,
    ),
  );
  expect(await rerun()).toEqual({ code: 403, error: forbidden("create", "workflows") });
  expect(await space.list("Workflow")).toHaveLength(1);
});

test("a debug container needs the right to add one", async ({ space }) => {
  await space.startPod("app", { image: DISTROLESS });
  await space.deny("alice", "pods/ephemeralcontainers");
  const { body } = await web.post(`namespaces/${space.name}/pods/app/debug`, { target: "main" });
  expect(body).toEqual({ code: 403, error: forbidden("update", "pods/ephemeralcontainers") });
});

test("a shell and a release need create on pods/exec, and get is not enough", async ({ space }) => {
  const step = shellTemplate("step", "true");
  step.container.env = [{ name: "ARGO_DEBUG_PAUSE_BEFORE", value: "true" }];
  await space.create(workflowOf("app", [step]));
  await space.reaches("Pod", "app", "Running");
  await space.grant("alice", (rules) =>
    rules.map((rule) =>
      rule.resources.includes("pods/exec") ? { ...rule, verbs: ["get"] } : rule,
    ),
  );
  const error = forbidden("create", "pods/exec");
  expect(await web.terminal({ ns: space.name, pod: "app" }).ended).toMatchObject({
    close: 4403,
    error,
  });
  const release = await space.reaches(
    "StepRelease",
    await space.request("StepRelease", { podRef }),
    "Failed",
  );
  expect(condition(release, "Stalled")).toMatchObject({
    status: "True",
    reason: "Forbidden",
    message: error,
  });

  await space.grant("alice");
  await space.release("app");
  await space.reaches("Workflow", "app", "Succeeded");
});

test("reads in a namespace of others are refused", async () => {
  expect((await web.get("namespaces/kube-system/pods")).body).toEqual({
    code: 403,
    error: forbidden("list", "pods"),
  });
  expect((await web.get("namespaces/kube-system/workflows/w")).body).toEqual({
    code: 403,
    error: forbidden("get", "workflows"),
  });
});

const SPECS = {
  DebugRun: { workflowRef: { name: "w" } },
  ShellSession: { podRef },
  StepRelease: { podRef },
};

test.for(Object.keys(SPECS))("the requester of a %s cannot be forged", async (kind, { space }) => {
  const alice = { as: "alice", groups: ["dev"] };
  const create = (requester) =>
    space.create(manifest(kind, "mine", { spec: { ...SPECS[kind], requester } }), alice);
  await expect(create({ user: "admin" })).rejects.toThrow(
    "spec.requester.user must be the caller, alice",
  );
  await expect(create({ user: "alice", groups: ["system:masters"] })).rejects.toThrow(
    "only groups of the caller",
  );
  await create({ user: "alice", groups: ["dev"] });

  const patch = (body) => call("PATCH", space.path(kind, "mine"), body, alice);
  await expect(patch({ spec: { requester: { user: "admin" } } })).rejects.toThrow("is immutable");
  await expect(patch({ spec: { requester: { groups: ["system:masters"] } } })).rejects.toThrow(
    "is immutable",
  );
  expect((await patch({ spec: { requester: null } })).spec.requester).toEqual({
    user: "alice",
    groups: ["dev"],
  });
  await expect(patch({ spec: null })).rejects.toThrow("spec: Required value");
  await expect(
    patch({ spec: { [Object.keys(SPECS[kind])[0]]: { name: "other" } } }),
  ).rejects.toThrow("is immutable");
  await patch({ metadata: { labels: { team: "data" } }, spec: { ttlSecondsAfterFinished: 600 } });
});

test("a namespace's owner cannot write status", async ({ space }) => {
  await space.grant("alice", () => [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }]);
  const name = await space.request("ShellSession", { podRef });
  const forged = call(
    "PATCH",
    `${space.path("ShellSession", name)}/status`,
    { status: { phase: "Ready" } },
    { as: "alice" },
  );
  await expect(forged).rejects.toThrow("only stepshell writes status");
});
