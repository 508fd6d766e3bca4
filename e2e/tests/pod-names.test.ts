// The names of pods that are gone, against those that Argo gave them.
import { expect } from "vitest";
import { test } from "./support/browser";
import { kubectl, output } from "./support/programs";
import { argo } from "./support/runs";
import { SITE } from "./support/settings";
import { web } from "./support/web";

const PASSES = 'container: {image: IMAGE, command: ["true"]}';

const LIBRARY = `
  entrypoint: inner
  templates:
    - {name: leaf, ${PASSES}}
    - name: inner
      dag: {tasks: [{name: a, withItems: [x.y], inline: {name: stored, retryStrategy: {limit: 1}, ${PASSES}}}]}`;

const EVERY_KIND = `
  entrypoint: all
  onExit: load
  templates:
    - name: all
      steps:
        - - {name: plain, template: load, hooks: {exit: {templateRef: {name: library, template: leaf}}}}
          - {name: a, inline: {name: named, retryStrategy: {limit: 1}, ${PASSES}}}
          - {name: bare, inline: {${PASSES}}}
          - {name: nest, inline: {dag: {tasks: [{name: a, withItems: [x.y], inline: {name: deep, ${PASSES}}}]}}}
          - {name: referred, templateRef: {name: library, template: inner}}
          - {name: set, template: set}
    - {name: load, ${PASSES}}
    - {name: set, containerSet: {containers: [{name: main, image: IMAGE, command: ["true"]}]}}`;

// Its pod never starts: the name is too long for the node's log folder.
const LONG_NAME = `
  entrypoint: all
  templates: [{name: all, steps: [[{name: a, inline: {name: ${"long".repeat(60)}, ${PASSES}}}]]}]`;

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
  const long = argo("Workflow", "long", LONG_NAME);
  await space.create(long);
  await Promise.all(workflows.map((workflow) => space.runWorkflow(workflow, "Succeeded")));

  const given = {};
  for (const { metadata } of await space.list("Pod")) {
    given[metadata.annotations["workflows.argoproj.io/node-name"]] = metadata.name;
  }
  expect(Object.keys(given)).toHaveLength(12);
  expect(given["old.a(0:x.y)(0)"]).toMatch(/^old-\d+$/);
  const admin = (...args) => output(kubectl(["--namespace", space.name, ...args]));
  await admin("patch", "workflow", "long", "--type=merge", '-p={"spec":{"shutdown":"Terminate"}}');
  await space.reaches("Workflow", "long", "Failed");
  await admin("delete", "pods", "--all", "--force");

  const derived = {};
  for (const { metadata } of [...workflows, long]) {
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
