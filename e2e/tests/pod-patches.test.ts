// A podSpecPatch does not undo a breakpoint or an override, and a step's time limits stay true.
import { expect } from "vitest";
import { argo, inPod, Run } from "./support/runs";
import { BUSYBOX, DISTROLESS } from "./support/settings";
import { shellTemplate, test, workflowOf } from "./support/space";
import { until } from "./support/wait";

const THEIRS = {
  name: "main",
  image: BUSYBOX,
  command: ["sh", "-c"],
  args: ['echo "the command ran with $A" | tee /tmp/ran'],
  env: [{ name: "A", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }],
  // Without a request, each pod would reserve a whole core of a small node.
  resources: { requests: { cpu: "10m" }, limits: { memory: "80Mi", cpu: "1" } },
};
const PATCH = JSON.stringify({ containers: [THEIRS] });
const overrides = {
  image: DISTROLESS,
  env: [{ name: "A", value: 'our "own"' }],
  resources: { limits: { memory: "96Mi" } },
};
const mainOf = (pod) => pod.spec.containers.find(({ name }) => name === "main");
const reasons = ({ warnings = [] }) => warnings.map(({ reason }) => reason);

/** The shape of a Kubeflow task: all that matters of its container comes in a parameter. */
function task(name, value, podSpecPatch = "{{inputs.parameters.pod-patch}}") {
  const step = {
    name: "a",
    template: "impl",
    arguments: { parameters: [{ name: "pod-patch", value }] },
  };
  return workflowOf(name, [
    { name: "main", steps: [[step]] },
    {
      name: "impl",
      inputs: { parameters: [{ name: "pod-patch" }] },
      podSpecPatch,
      container: { image: "placeholder", command: ["placeholder"] },
    },
  ]);
}

test.for([
  ["a parameter", PATCH, undefined, {}, ["PlainPause", "PatchWins"]],
  [
    "an expression",
    PATCH,
    "{{=fromJSON(inputs.parameters['pod-patch'])}}",
    {},
    ["PlainPause", "PatchWins"],
  ],
  [
    "a part",
    JSON.stringify(THEIRS),
    '{"containers": [{{inputs.parameters.pod-patch}}]}',
    {},
    ["PlainPause", "PatchWins"],
  ],
  ["the node", PATCH, undefined, { onlyNode: "a" }, []],
])(
  "over a patch from %s, Before stops and overrides win",
  async ([, value, patch, spec, warnings], { space }) => {
    await space.runWorkflow(task("w", value, patch), "Succeeded");
    // The other image has no shell, so a second run tries that.
    const run = await Run.start(space, {
      ...spec,
      overrides: { ...overrides, image: undefined },
      breakpoints: [{ when: "Before" }, { when: "After" }],
    });
    const other = await Run.start(space, { ...spec, overrides, breakpoints: [{ when: "Before" }] });
    // That run fails at once and its pod is then removed, so look at it first.
    const { metadata } = await other.workflow();
    const label = `workflows.argoproj.io/workflow=${metadata.name}`;
    const made = await until("its pod", async () => (await space.list("Pod", label))[0]);
    expect(mainOf(made).image).toBe(overrides.image);

    const { pod, stage } = await run.paused();
    expect([stage, await inPod(space, pod, "ls /tmp")]).toEqual([
      "Before",
      expect.not.stringContaining("ran"),
    ]);
    expect(mainOf(await space.get("Pod", pod)).resources.limits).toEqual({
      memory: "96Mi",
      cpu: "1",
    });
    await space.release(pod);
    const status = await run.shows(
      "the second pause",
      ({ paused }) => paused?.[0]?.stage === "After",
    );
    expect(await space.log(pod)).toContain('the command ran with our "own"');
    expect(reasons(status)).toEqual(warnings);
  },
);

test("under a computed patch, JSON or YAML, OnFailure lets a step pass", async ({ space }) => {
  const yaml = `containers: [${JSON.stringify(THEIRS)}]`;
  const passes = async ([name, value]) => {
    await space.create({ ...task(name, value), kind: "WorkflowTemplate" });
    const run = await Run.start(space, {
      workflowTemplateRef: { name },
      breakpoints: [{ when: "OnFailure" }],
    });
    return reasons(await run.reaches("Succeeded"));
  };
  for (const warnings of await Promise.all(Object.entries({ json: PATCH, yaml }).map(passes))) {
    expect(warnings).toEqual(["PlainPause", "PatchWins"]);
  }
});

test("OnFailure stops at the step's own deadline, in a copy of a copy too", async ({ space }) => {
  await space.create(
    argo(
      "Workflow",
      "w",
      `
    entrypoint: main
    suspend: true
    arguments: {parameters: [{name: limit, value: "4"}]}
    templates:
      - {name: main, steps: [[{name: a, template: seconds}, {name: b, template: duration}]]}
      - name: seconds
        activeDeadlineSeconds: "{{workflow.parameters.limit}}"
        container: {image: IMAGE, command: [sleep, "3000"]}
      - name: duration
        inputs: {parameters: [{name: limit, value: 3s}]}
        timeout: "{{inputs.parameters.limit}}"
        container: {image: IMAGE, command: [sleep, "3000"]}`,
    ),
  );
  const breakpoints = [{ when: "OnFailure" }];
  const first = await Run.start(space, { breakpoints });
  const { metadata } = await first.workflow();
  const second = await Run.start(space, { breakpoints, workflowRef: { name: metadata.name } });
  for (const run of [first, second]) {
    const { paused } = await run.shows("both pauses", ({ paused }) => paused?.length === 2);
    for (const { pod } of paused) {
      expect(await inPod(space, pod, "ps -o args")).toMatch(/^\S*sleep 3000$/m);
    }
  }
});

test("a Pending pod waits for the whole run, and a late pod ends with it", async ({ space }) => {
  const nowhere = { nodeSelector: { pool: "gpu" } };
  const { name, ...inline } = shellTemplate("inline", "true", nowhere);
  const steps = [
    { name: "named", template: "named" },
    { name, inline },
    { name: "chain", template: "chain" },
  ];
  const chain = [[{ name: "wait", template: "wait" }], [{ name: "late", template: "late" }]];
  const templates = [
    { name: "main", steps: [steps] },
    { name: "chain", steps: chain },
    { name: "wait", suspend: { duration: "36" } },
    shellTemplate("named", "true", nowhere),
    shellTemplate("late", "true", { ...nowhere, podSpecPatch: "hostname: late" }),
  ];
  const templateDefaults = { timeout: "5s" };
  await space.create(workflowOf("w", templates, { suspend: true, templateDefaults }));
  const run = await Run.start(space, { lifetimeSeconds: 65, breakpoints: [{ when: "Before" }] });
  const { metadata } = await run.workflow();
  const isLate = ({ spec }) => spec.hostname === "late";
  const late = await until("the late pod", async () => (await space.list("Pod")).find(isLate));
  const startedAfter =
    (Date.parse(late.metadata.creationTimestamp) - Date.parse(metadata.creationTimestamp)) / 1000;
  expect(Math.abs(startedAfter + late.spec.activeDeadlineSeconds - 65)).toBeLessThan(10);
  expect(late.metadata.annotations).toMatchObject({
    "karpenter.sh/do-not-disrupt": "true",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
  });
  // Argo judges the waiting nodes in the pass that makes the late pod, and saves the result after.
  await until("the late node", async () => (await run.steps()).late);
  expect(await run.phases()).toEqual({ named: "Pending", inline: "Pending", late: "Pending" });
});
