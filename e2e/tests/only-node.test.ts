// One step again, with the inputs that it had.
import { expect } from "vitest";
import { argo, inPod, Run } from "./support/runs";
import { test } from "./support/space";
import { web } from "./support/web";

const breakpoints = [{ when: "OnFailure" }];

test("the last of a chain of three starts one pod, which sees the same inputs", async ({
  space,
}) => {
  await space.runWorkflow(
    argo(
      "Workflow",
      "w",
      `
    entrypoint: main
    templates:
      - name: main
        steps:
          - - {name: one, template: make}
          - - {name: two, template: make}
          - - name: three
              template: use
              arguments:
                parameters: [{name: word, value: "{{steps.one.outputs.result}}"}]
                artifacts: [{name: file, from: "{{steps.two.outputs.artifacts.file}}"}]
      - name: make
        script: {image: IMAGE, command: [sh], source: "tee /tmp/file </proc/sys/kernel/random/uuid"}
        outputs: {artifacts: [{name: file, path: /tmp/file}]}
      - name: use
        inputs: {parameters: [{name: word}], artifacts: [{name: file, path: /in/file}]}
        container: {image: IMAGE, command: [sh, -c, "echo saw {{inputs.parameters.word}} $(cat /in/file) | tee /tmp/saw; exit 3"]}`,
    ),
    "Failed",
  );
  const original = (await space.list("Pod")).find(({ metadata }) => metadata.name.includes("-use-"))
    .metadata.name;
  const run = await Run.start(space, { onlyNode: "three", breakpoints });
  const { pod, exitCode } = await run.paused();
  expect([await inPod(space, pod, "cat /tmp/saw"), exitCode]).toEqual([
    (await space.log(original)).match(/saw \S{36} \S{36}/)[0],
    3,
  ]);
  await space.release(pod);
  await run.reaches("Failed");
  expect(await run.phases()).toEqual({ three: "Failed" });
});

test("one attempt of one loop item runs once, with no handlers unless they are asked for", async ({
  space,
}) => {
  await space.runWorkflow(
    argo(
      "Workflow",
      "w",
      `
    entrypoint: main
    onExit: bye
    templates:
      - {name: main, dag: {tasks: [{name: try, template: try, withItems: [a, b], arguments: {parameters: [{name: item, value: "{{item}}"}]}}]}}
      - name: try
        retryStrategy: {limit: 1}
        inputs: {parameters: [{name: item}]}
        container: {image: IMAGE, command: [sh, -c, "echo {{inputs.parameters.item}} {{retries}} {{=asInt(retries) * 10}} >/tmp/saw; [ {{inputs.parameters.item}} = a ]"]}
      - {name: bye, container: {image: IMAGE, command: ["true"]}}`,
    ),
    "Failed",
  );
  const { nodes } = (await web.get(`namespaces/${space.name}/workflows/w`)).body;
  for (const pod of await space.list("Pod")) await space.delete("Pod", pod.metadata.name);
  const names = (all) => all.map(({ podName }) => podName);
  expect(names((await web.get(`namespaces/${space.name}/workflows/w`)).body.nodes)).toEqual(
    names(nodes),
  );

  const run = await Run.start(space, { onlyNode: "try(1:b)(1)", breakpoints });
  const withHandler = await Run.start(space, { onlyNode: "try(0:a)", exitHandlers: "Run" });
  const { pod } = await run.paused();
  expect(await inPod(space, pod, "cat /tmp/saw")).toBe("b 1 10");
  await space.release(pod);
  await run.reaches("Failed");
  expect(await run.phases()).toEqual({ "try(0)": "Failed" });
  expect((await withHandler.reaches("Succeeded")).warnings).toMatchObject([
    { reason: "ExitHandlersRun" },
  ]);
  expect(Object.keys(await withHandler.steps()).sort()).toEqual([
    "try(0)",
    expect.stringMatching(/onExit$/),
  ]);
});

test("an inline step gets the inputs of its caller", async ({ space }) => {
  await space.runWorkflow(
    argo(
      "Workflow",
      "w",
      `
    entrypoint: main
    arguments: {parameters: [{name: code, value: "5"}]}
    templates:
      - name: main
        inputs: {parameters: [{name: code}]}
        steps: [[{name: here, inline: {container: {image: IMAGE, command: [sh, -c, "exit {{inputs.parameters.code}}"]}}}]]`,
    ),
    "Failed",
  );
  expect(await (await Run.start(space, { onlyNode: "here", breakpoints })).paused()).toMatchObject({
    template: "here",
    exitCode: 5,
  });
});

test("a strategy for the whole workflow does not retry the one step", async ({ space }) => {
  const spec = `
    entrypoint: try
    retryStrategy: {limit: 1}
    templates: [{name: try, container: {image: IMAGE, command: ["false"]}}]`;
  await space.runWorkflow(argo("Workflow", "w", spec), "Failed");
  const run = await Run.start(space, { onlyNode: "w(1)" });
  await run.reaches("Failed");
  expect(
    Object.values((await run.workflow()).status.nodes).filter(({ type }) => type === "Pod"),
  ).toHaveLength(1);
});
