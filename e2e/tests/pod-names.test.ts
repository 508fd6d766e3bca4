// The names of pods that are gone, against those that Argo gave them.
import { expect } from "vitest";
import { test } from "./support/browser";
import { argo } from "./support/runs";
import { SITE } from "./support/settings";
import { until } from "./support/wait";
import { web } from "./support/web";

const PASSES = 'container: {image: IMAGE, command: ["true"]}';
const LONG = "long".repeat(30);

const LIBRARY = `
  entrypoint: inner
  templates:
    - {name: leaf, ${PASSES}}
    - name: inner
      steps: [[{name: a, withItems: [x.y], inline: {name: stored, retryStrategy: {limit: 1}, ${PASSES}}}]]`;

const EVERY_KIND = `
  entrypoint: all
  onExit: load
  templates:
    - name: all
      steps:
        - - {name: plain, template: load, hooks: {exit: {templateRef: {name: library, template: leaf}}}}
          - {name: a, withItems: [x.y], inline: {name: named, retryStrategy: {limit: 1}, ${PASSES}}}
          - {name: bare, inline: {${PASSES}}}
          - {name: cut, inline: {name: ${LONG}${LONG}, ${PASSES}}}
          - {name: nest, inline: {dag: {tasks: [{name: a, inline: {name: deep, ${PASSES}}}]}}}
          - {name: referred, templateRef: {name: library, template: inner}}
          - {name: set, template: set}
    - {name: load, ${PASSES}}
    - {name: set, containerSet: {containers: [{name: main, image: IMAGE, command: ["true"]}]}}`;

const ROOT_ALONE = `{entrypoint: load, templates: [{name: load, ${PASSES}}]}`;

test("a deleted pod keeps the name that Argo gave it, and leads to its own workflow", async ({
  page,
  space,
}) => {
  await space.create(argo("WorkflowTemplate", "library", LIBRARY));
  // Argo sets the format only on a workflow that has not started.
  const old = argo("Workflow", "old", "workflowTemplateRef: {name: library}");
  old.metadata.annotations = { "workflows.argoproj.io/pod-name-format": "v1" };
  old.status = { phase: "Running", startedAt: new Date().toISOString() };
  const workflows = [
    argo("Workflow", "etl", EVERY_KIND),
    argo("Workflow", "etl-load", ROOT_ALONE),
    argo("Workflow", "whole", "workflowTemplateRef: {name: library}"),
    old,
  ];
  await Promise.all(workflows.map((workflow) => space.runWorkflow(workflow, "Succeeded")));

  const given = {};
  for (const { metadata } of await space.list("Pod")) {
    given[metadata.annotations["workflows.argoproj.io/node-name"]] = metadata.name;
    await space.delete("Pod", metadata.name);
  }
  expect(Object.keys(given)).toHaveLength(12);
  expect(given["old[0].a(0:x.y)(0)"]).toMatch(/^old-\d+$/);
  await until("the pods to go", async () => (await space.list("Pod")).length === 0);

  const derived = {};
  for (const { metadata } of workflows) {
    const { body } = await web.get(`namespaces/${space.name}/workflows/${metadata.name}`);
    for (const { name, podName } of body.nodes) {
      if (podName) derived[name] = podName;
    }
  }
  expect(derived).toEqual(given);

  expect(given["etl[0].plain"]).toMatch(/^etl-load-/);
  await page.goto(`${SITE}/shell/${space.name}/${given["etl[0].plain"]}`);
  await page.getByRole("region", { name: "Step plain" }).waitFor();
});
