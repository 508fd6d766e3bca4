// Where a debug run stops, and what it is a copy of.
import { gzipSync } from "node:zlib";
import { expect } from "vitest";
import { call, pathOf } from "./support/kube";
import { argo, inPod, Run } from "./support/runs";
import { test } from "./support/space";
import { until } from "./support/wait";
import { web } from "./support/web";

const stopAt = (when, ...names) => [{ when, templates: names.map((name) => ({ name })) }];

test.for([true, false])(
  "with agent %s, only the failing item of a loop of five stays, and release keeps its exit code",
  async (agent, { space }) => {
    await space.create(
      argo(
        "Workflow",
        "w",
        `
    entrypoint: main
    suspend: true
    templates:
      - {name: main, steps: [[{name: item, template: exit, withItems: [a, b, c, d, e], arguments: {parameters: [{name: item, value: "{{item}}"}]}}]]}
      - {name: exit, inputs: {parameters: [{name: item}]}, container: {image: IMAGE, command: [sh, -c, "[ {{inputs.parameters.item}} != c ] || exit 3"]}}`,
      ),
    );
    const { body } = await web.post(`namespaces/${space.name}/workflows/w/debug`, {
      stage: "onFailure",
      agent,
    });
    const run = new Run(space, body.debugRun);
    const { pod, exitCode } = await run.paused();
    await until(
      "the other four",
      async () =>
        Object.values(await run.phases()).filter((phase) => phase === "Succeeded").length === 4,
    );
    expect([await run.paused(), exitCode]).toMatchObject([
      { pod, node: (await run.steps())["item(2:c)"].id },
      3,
    ]);
    await space.release(pod);
    await run.reaches("Failed");
    expect((await run.steps())["item(2:c)"].outputs.exitCode).toBe("3");
  },
);

test("a step two templateRefs deep stops alone, as it ran, after its template was edited", async ({
  space,
  onTestFinished,
}) => {
  const inner = argo(
    "ClusterWorkflowTemplate",
    space.name,
    `templates: [{name: leaf, script: {image: IMAGE, command: [sh], source: "echo as it ran"}}]`,
  );
  await call("POST", pathOf("ClusterWorkflowTemplate"), inner);
  onTestFinished(() => call("DELETE", pathOf("ClusterWorkflowTemplate", "", space.name)));
  await space.create(
    argo(
      "WorkflowTemplate",
      "middle",
      `
    templates:
      - {name: group, steps: [[{name: near, template: leaf}, {name: deep, templateRef: {name: ${space.name}, template: leaf, clusterScope: true}}]]}
      - {name: leaf, container: {image: IMAGE, command: ["true"]}}`,
    ),
  );
  await space.create(
    argo(
      "WorkflowTemplate",
      "outer",
      "{entrypoint: main, templates: [{name: main, dag: {tasks: [{name: go, templateRef: {name: middle, template: group}}]}}]}",
    ),
  );
  await space.runWorkflow(argo("Workflow", "w", "workflowTemplateRef: {name: outer}"), "Succeeded");
  await call("PATCH", pathOf("ClusterWorkflowTemplate", "", space.name), [
    { op: "replace", path: "/spec/templates/0/script/source", value: "echo edited" },
  ]);
  await space.delete("WorkflowTemplate", "outer");

  expect(
    (await (await Run.start(space, { breakpoints: stopAt("After", "leaf") })).reaches("Failed"))
      .message,
  ).toContain("several templates are named leaf");
  const templates = [{ name: "leaf", templateRef: { name: space.name, clusterScope: true } }];
  const run = await Run.start(space, { breakpoints: [{ when: "After", templates }] });
  const { pod } = await run.paused();
  expect(await space.log(pod)).toContain("as it ran");
  await until("the other leaf", async () => (await run.phases()).near === "Succeeded");
  await space.release(pod);
  await run.reaches("Succeeded");

  const alone = await Run.start(space, { onlyNode: "near", breakpoints: stopAt("Before") });
  await alone.paused();
  expect(await alone.phases()).toEqual({ near: expect.any(String) });
});

test("one container of a set, and an inline template, can be chosen", async ({ space }) => {
  await space.create(
    argo(
      "Workflow",
      "w",
      `
    entrypoint: main
    suspend: true
    templates:
      - {name: main, steps: [[{name: set, template: set}], [{name: here, inline: {container: {image: IMAGE, command: ["false"]}}}]]}
      - name: set
        containerSet: {containers: [{name: first, image: IMAGE, command: ["true"]}, {name: second, image: IMAGE, command: ["true"], dependencies: [first]}]}`,
    ),
  );
  const run = await Run.start(space, {
    breakpoints: [
      { when: "Before", templates: [{ name: "set" }], containers: ["second"] },
      ...stopAt("OnFailure", "here"),
    ],
  });
  const inSet = await run.paused();
  expect(inSet).toMatchObject({ template: "set", container: "second", stage: "Before" });
  await space.release(inSet.pod);
  expect(
    (await run.shows("the inline step", ({ paused }) => paused?.[0].template === "here")).paused,
  ).toMatchObject([{ stage: "After", exitCode: 1 }]);
});

const GREETING = `
  entrypoint: greet
  arguments: {parameters: [{name: who, value: world}]}
  templates: [{name: greet, container: {image: IMAGE, command: [sh, -c, "echo {{workflow.parameters.who}} >/tmp/who"]}}]`;

test.for(["WorkflowTemplate", "ClusterWorkflowTemplate", "CronWorkflow"])(
  "a %s is a source, with new parameters",
  async (kind, { space, onTestFinished }) => {
    const [object, clusterScope] = [argo(kind, space.name, GREETING), kind.startsWith("Cluster")];
    if (kind === "CronWorkflow")
      object.spec = {
        suspend: true,
        schedules: ["0 0 1 1 *"],
        workflowMetadata: { labels: { team: "data" } },
        workflowSpec: object.spec,
      };
    await call("POST", pathOf(kind, clusterScope ? "" : space.name), object);
    onTestFinished(() => clusterScope && call("DELETE", pathOf(kind, "", space.name)));
    const source =
      kind === "CronWorkflow"
        ? { cronWorkflowRef: { name: space.name } }
        : { workflowTemplateRef: { name: space.name, clusterScope } };

    const typo = await Run.start(space, { ...source, parameters: [{ name: "woh", value: "x" }] });
    expect((await typo.reaches("Failed")).message).toBe(
      "the workflow has no parameter woh; it has: who",
    );
    const run = await Run.start(space, {
      ...source,
      parameters: [{ name: "who", value: "you" }],
      breakpoints: stopAt("After"),
    });
    expect(await inPod(space, (await run.paused()).pod, "cat /tmp/who")).toBe("you");
    expect((await run.workflow()).metadata.labels.team).toBe(
      kind === "CronWorkflow" ? "data" : undefined,
    );
  },
);

test("a spec with no source, two sources, or a node of a template is refused", async ({
  space,
}) => {
  const template = { workflowTemplateRef: { name: "t" } };
  await expect(space.request("DebugRun", {})).rejects.toThrow("exactly one of");
  await expect(
    space.request("DebugRun", { ...template, workflowRef: { name: "w" } }),
  ).rejects.toThrow("exactly one of");
  await expect(space.request("DebugRun", { ...template, onlyNode: "a" })).rejects.toThrow(
    "onlyNode needs workflowRef",
  );
});

test("compressed nodes are read, and offloaded ones give way to the pods", async ({ space }) => {
  const { status } = await space.runWorkflow(argo("Workflow", "w", GREETING), "Succeeded");
  const view = async (change) => {
    await call("PATCH", space.path("Workflow", "w"), { status: { nodes: null, ...change } });
    return (await web.get(`namespaces/${space.name}/workflows/w`)).body;
  };
  const compressedNodes = gzipSync(JSON.stringify(status.nodes)).toString("base64");
  expect(await view({ compressedNodes })).toMatchObject({
    warnings: [],
    nodes: [{ templateName: "greet", podExists: true }],
  });
  expect(await view({ compressedNodes: null, offloadNodeStatusVersion: "fnv:1" })).toMatchObject({
    warnings: [expect.stringContaining("its own database")],
    nodes: [{ podName: "w", phase: "Succeeded" }],
  });
});

test("a pod that was paused by hand shows as paused, and can be released", async ({ space }) => {
  await space.create(
    argo(
      "Workflow",
      "w",
      `{entrypoint: a, templates: [{name: a, container: {image: IMAGE, command: ["true"], env: [{name: ARGO_DEBUG_PAUSE_AFTER, value: "true"}]}}]}`,
    ),
  );
  await until(
    "the pause",
    async () => (await web.get(`namespaces/${space.name}/workflows/w`)).body.nodes[0].paused,
  );
  expect((await web.post(`namespaces/${space.name}/pods/w/release`)).body.targets).toEqual([
    { container: "main", stage: "After", via: "Exec" },
  ]);
  await space.reaches("Workflow", "w", "Succeeded");
});
