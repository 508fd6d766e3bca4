// The local cluster's Argo is as strict as a real installation's.
import { expect } from "vitest";
import { output, run } from "./support/programs";
import { argo } from "./support/runs";
import { parked, test } from "./support/space";

test("a Workflow that Argo's controller could not decode is refused", async ({ space }) => {
  for (const [container, words] of [
    ["{image: IMAGE, resources: {limits: {memory: 4GB}}}", "limits.memory"],
    ["{image: IMAGE, command: not-a-list}", "must be of type array"],
  ]) {
    const spec = `{entrypoint: a, templates: [{name: a, container: ${container}}]}`;
    await expect(space.create(argo("Workflow", "w", spec))).rejects.toThrow(words);
  }
  expect(await space.list("Workflow")).toEqual([]);
});

test("the argo command works on the cluster", async ({ space }) => {
  await space.create(parked());
  expect(await output(run("argo", ["list", "-n", space.name, "-o", "name"]))).toBe("parked");
});
