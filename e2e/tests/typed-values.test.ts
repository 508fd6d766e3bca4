// Names and values as people type or paste them, and the default for a step that ran out of memory.
import { expect } from "vitest";
import { button, screenshot, test } from "./support/browser";
import { output, run } from "./support/programs";
import { argo } from "./support/runs";
import { BINARY, SITE } from "./support/settings";
import { parked } from "./support/space";
import { until } from "./support/wait";

const TWO_FAILURES = `
  entrypoint: main
  templates:
    - { name: main, steps: [[{ name: one, template: load }, { name: two, template: load }]] }
    - { name: load, container: { image: IMAGE, command: ["false"] } }`;

test("a workflow can be named by @latest, a link, or a pod of it, even a deleted one", async ({
  space,
}) => {
  const workflow = await space.runWorkflow(argo("Workflow", "etl", TWO_FAILURES), "Failed");
  // Its name begins the names of the other's pods.
  const decoy = { ...parked(), metadata: { name: "etl-load" } };
  await space.create(decoy);
  const [kept, deleted] = (await space.list("Pod")).map(({ metadata }) => metadata);
  await space.delete("Pod", deleted.name);
  await until("the pod to go", async () => (await space.list("Pod")).length === 1);

  const copied = async (source) => {
    const args = ["rerun", source, "--as=alice", "--dry-run", "-o", "JSON"];
    if (!source.includes("://")) args.push("-n", space.name);
    return JSON.parse(await output(run(BINARY, args))).metadata.labels["stepshell.io/debug-of"];
  };
  for (const source of [
    "wf/etl",
    kept.name,
    `pod/${deleted.name}`,
    deleted.name,
    `${SITE}/wf/${space.name}/etl`,
    `${SITE}/shell/${space.name}/${deleted.name}?container=main`,
    `https://argo.example/workflows/${space.name}/etl?tab=workflow`,
  ]) {
    expect(await copied(source), source).toBe(workflow.metadata.name);
  }

  // With a pod, debug need not ask which of the two failures is meant.
  await output(space.stepshell(["debug", deleted.name, "--when=Before", "--then=Keep"]));
  const [{ spec }] = await space.list("DebugRun");
  expect(spec.onlyNode).toBe(deleted.annotations["workflows.argoproj.io/node-id"]);
  expect(await copied("@latest")).toBe("etl-load");

  expect(await space.stepshell(["rerun", `${SITE}/wf/other/etl`])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("the link is to namespace other"),
  });
  expect(await space.stepshell(["rerun", "pod/etl-load-1"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("has a step whose pod is etl-load-1"),
  });
});

test("values are read as meant, or refused before anything runs", async ({ space }) => {
  await space.create(parked());
  for (const [flag, words] of [
    ["--limits=memory=512m", "did you mean 512Mi?"],
    ["--limits=mem=1Gi", '"mem" is not a resource'],
    ["--env=my name=x", "is not a variable's name"],
  ]) {
    expect(await space.stepshell(["rerun", "parked", "--template=step", flag])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(words),
    });
  }
  expect(await space.list("Workflow")).toHaveLength(1);

  const flags = [
    ...["--when=OnFailure", "--template=step", "--lifetime=600", "--ttl=1d"],
    ...["--env=FOO = bar", "--env=export A=b", '--env=B="c"', "--limits=cpu=1, memory=1Gi"],
  ];
  const started = await output(space.stepshell(["rerun", "parked", ...flags, "-o", "json"]));
  expect(JSON.parse(started).spec).toMatchObject({
    breakpoints: [{ when: "OnFailure" }],
    lifetimeSeconds: 600,
    ttlSecondsAfterFinished: 86_400,
    overrides: {
      env: [
        { name: "FOO", value: "bar" },
        { name: "A", value: "b" },
        { name: "B", value: "c" },
      ],
      resources: { limits: { cpu: "1", memory: "1Gi" } },
    },
  });
});

test("a step that ran out of memory stops before its command, and more is offered", async ({
  page,
  space,
}) => {
  const greedy = `
    entrypoint: a
    templates:
      - name: a
        container:
          image: IMAGE
          resources: { limits: { memory: 96Mi } }
          command: [dd, if=/dev/zero, of=/dev/null, bs=500M, count=1]`;
  await space.runWorkflow(argo("Workflow", "w", greedy), "Failed");

  await page.goto(`${SITE}/wf/${space.name}/w`);
  await page.getByText("This step ran out of memory").waitFor();
  await screenshot(page, "out-of-memory");
  await button(page, "Change it first").click();
  await page.getByLabel("Memory limit").waitFor();

  const { code, stderr } = await space.stepshell(["debug", "w", "--then=stop"]);
  expect([code, stderr]).toEqual([0, expect.stringContaining("add --limits memory=")]);
  expect(stderr).toContain("paused before");
});
