// Seeing the copy before it runs.
import { expect } from "vitest";
import { parse } from "yaml";
import { output, run } from "./support/programs";
import { argo } from "./support/runs";
import { BINARY, CHECKOUT } from "./support/settings";
import { parked, test } from "./support/space";
import { web } from "./support/web";

const REPORT = `${CHECKOUT}/e2e/demo/workflows/nightly-report.yaml`;
const dryRun = (args, input = "") =>
  run(BINARY, ["rerun", "--dry-run", ...args], { input, env: { KUBECONFIG: "/absent" } });

test("a dry run needs no cluster, and kubectl reads back exactly what it meant", async ({
  space,
}) => {
  const args = [
    "y",
    "No",
    "0755",
    "1_000",
    "1e3",
    "0x1f",
    "12:30:45",
    "2026-01-01",
    "~",
    "null",
    " a ",
    "a\n b \n\n",
    "\u001b[0m",
    "a: #b",
    "=",
    "<<",
    `${"long ".repeat(40)} `,
  ];
  const workflow = argo(
    "Workflow",
    "w",
    "{entrypoint: a, synchronization: {mutexes: [{name: m}]}, templates: [{name: a, container: {image: IMAGE, command: [echo]}}]}",
  );
  workflow.spec.templates[0].container.args = args;
  const { code, stdout, stderr } = await dryRun(
    ["-f", "-", "--when", "before", "--agent=false"],
    workflow,
  );
  expect([code, stderr]).toEqual([0, expect.stringMatching(/^warning: .*mutex m\n$/)]);
  const created = JSON.parse(
    await output(space.kubectl("alice", ["create", "-f-", "-o=json"], stdout)),
  );
  expect(created.spec.templates[0].container.args).toEqual(args);
  await space.reaches("Pod", created.metadata.name, "Running");
  await space.release(created.metadata.name, { stage: "Before" });
  await space.reaches("Workflow", created.metadata.name, "Succeeded");
});

test.for([
  [["-f", REPORT, "--template", "typo"], "", "can pause: extract, publish, transform"],
  [["-f", "/absent"], "", "cannot open /absent"],
  [["-f", "-"], "a: [", "is not YAML or JSON"],
  [["-f", "-"], "kind: ConfigMap", "holds no Workflow"],
  [
    ["-f", "-"],
    '{"kind": "Workflow", "spec": {"workflowTemplateRef": {"name": "lib\\u001b[2J"}}}',
    "WorkflowTemplate lib\\u{1b}[2J; add the file",
  ],
])("a dry run of %j exits 2 with the reason", async ([args, input, words]) => {
  expect(await dryRun(args, input)).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(words),
  });
});

test("the API's preview is the same, and starts nothing", async ({ space }) => {
  const original = await space.runWorkflow(parked(), "Running");
  const { body } = await web.post(`namespaces/${space.name}/workflows/parked/debug`, {
    stage: "after",
    dryRun: true,
    agent: false,
  });
  expect(body.workflow.spec).toEqual(
    parse((await dryRun(["-f", "-", "--when=after", "--agent=false"], original)).stdout).spec,
  );
  const refused = await web.post(`namespaces/${space.name}/preview`, {
    workflowRef: { name: "parked" },
    onlyNode: "typo",
  });
  expect(refused.body).toEqual({ code: 422, error: expect.stringContaining("has no node typo") });
  expect(await space.list("DebugRun")).toEqual([]);
});
