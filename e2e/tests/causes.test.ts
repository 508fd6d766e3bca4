// Failures that no exit code tells, what a run leaves behind, and logs that forget.
import { expect } from "vitest";
import { call } from "./support/kube";
import { argo, inPod, Run, shellIn } from "./support/runs";
import { shellTemplate, test, workflowOf } from "./support/space";
import { until } from "./support/wait";
import { web } from "./support/web";

const breakpoints = [{ when: "OnFailure" }];

function park(space, line, fields = {}) {
  return space.create(workflowOf("w", [shellTemplate("a", line, fields)], { suspend: true }));
}

async function fromApi(space, route) {
  return (await web.get(`namespaces/${space.name}/pods/${route}`)).body;
}

test("a step that exits 0 without a required output pauses, and says which", async ({ space }) => {
  await park(
    space,
    "echo done >/tmp/reprot.txt; [ ! -e /tmp/fixed ] || echo done >/tmp/report.txt",
    {
      outputs: {
        artifacts: [
          { name: "report", path: "/tmp/report.txt" },
          { name: "extra", path: "/tmp/extra", optional: true },
        ],
        parameters: [{ name: "count", valueFrom: { path: "/tmp/count", default: "" } }],
      },
    },
  );
  const run = await Run.start(space, { breakpoints });
  const { paused, pauseCauses, message } = await run.reaches("Paused");
  const { pod } = paused[0];
  expect(message).toContain("paused after a (a required output is missing)");
  expect(pauseCauses).toEqual([{ pod, container: "main", cause: "MissingOutput" }]);
  expect((await fromApi(space, pod)).pauses).toMatchObject([{ cause: "MissingOutput" }]);

  const shell = await shellIn(space, pod);
  await shell.shows("Try a fix");
  expect(shell.text.match(/missing {4}.*/g)).toEqual(["missing    report at /tmp/report.txt"]);
  shell.type("stepshell again\n");
  await shell.shows("missing after exit code 0. On release this step will fail");
  shell.type("touch /tmp/fixed; stepshell again\n");
  await shell.shows("stepshell: exit code 0. On release this step will pass");
  await run.shows("no cause", (status) => !status.pauseCauses);
  await space.release(pod);
  await run.reaches("Succeeded");
});

test("a hung command is ended by a run again, and by a release, which fails the step", async ({
  space,
}) => {
  await park(space, "[ -e /tmp/fixed ] || { trap '' TERM; sleep 3000; }", {
    activeDeadlineSeconds: 2,
  });
  const fixed = await Run.start(space, { breakpoints });
  const released = await Run.start(space, { breakpoints });
  const { pod } = await fixed.paused();
  expect((await fixed.reaches("Paused")).message).toContain("still running past its original");
  const shell = await shellIn(space, pod);
  await shell.shows("past its original deadline of 2s; its command is still running");
  expect(await inPod(space, pod, "pidof sleep")).toMatch(/^\d+$/);
  shell.type("touch /tmp/fixed; stepshell again\n");
  await shell.shows("stepshell: exit code 0. On release this step will pass");
  expect(await inPod(space, pod, "pidof sleep || true")).toBe("");
  await space.release(pod);

  const other = (await released.paused()).pod;
  await space.release(other);
  await fixed.reaches("Succeeded");
  await released.reaches("Failed");
  expect((await released.steps())[other].outputs.exitCode).toBe("143");
});

test("a run again first ends what the last run left, and nothing of the person's", async ({
  space,
}) => {
  await space.create(
    argo(
      "Workflow",
      "w",
      `
    entrypoint: a
    suspend: true
    templates:
      - name: a
        script:
          image: IMAGE
          command: [sh]
          env: [{name: STEPSHELL_STEP_X, value: mine}]
          source: |
            [ "$STEPSHELL_STEP_X" = mine ] || exit 7
            orphan=$(sleep 0.1 >/dev/null & echo $!)
            while kill -0 $orphan 2>/dev/null; do sleep 0.1; done
            httpd -p 127.0.0.1:8098 || exit 8
            httpd -f -p 127.0.0.1:8099 &
            until netstat -ltn | grep -q :8099; do sleep 0.1; done
            kill -0 $! || exit 9
            [ -e /tmp/fixed ]`,
    ),
  );
  const run = await Run.start(space, { breakpoints });
  const { pod, exitCode } = await run.paused();
  expect(exitCode).toBe(1);
  const shell = await shellIn(space, pod);
  shell.type("httpd -p 127.0.0.1:8097; sleep 777 & stepshell again\n");
  await shell.shows("stepshell: exit code 1.");
  expect(shell.text).toContain("ended 2 processes that the last run left");
  shell.type("touch /tmp/fixed; stepshell again\n");
  await shell.shows("stepshell: exit code 0.");
  expect(shell.text).not.toContain("in use");
  const processes = await inPod(space, pod, "ps -o args");
  expect(processes).toContain("127.0.0.1:8097");
  expect(processes).toContain("sleep 777");
  await space.release(pod);
  await run.reaches("Succeeded");
});

test("a run again tells how to get past Metaflow's folder", async ({ space }) => {
  await park(space, "cd /; mkdir metaflow && cd metaflow && [ -e /tmp/fixed ]");
  const { pod } = await (await Run.start(space, { breakpoints })).paused();
  const shell = await shellIn(space, pod);
  shell.type("touch /tmp/fixed; stepshell again\n");
  await shell.shows('its folder "/metaflow" exists. Move or remove it');
  shell.type("mv /metaflow /old; stepshell again\n");
  await shell.shows("this step will pass");
});

test("a pause outlasts its line in the log, for the run, the page and a release", async ({
  space,
}) => {
  // 12 MB, which is more than the kubelet keeps in one file, in more lines than anyone reads.
  const flood = "yes $(printf %0200d 0) | head -n 60000";
  await park(space, `(until [ -e /tmp/go ]; do sleep 0.1; done; ${flood}) & exit 3`);
  const outlast = async (agent, sign, times) => {
    const run = await Run.start(space, { breakpoints, agent });
    const { pod } = await run.paused();
    const startOfLog = () =>
      call("GET", `${space.path("Pod", pod)}/log?container=main&limitBytes=4096`);
    const count = async () => (await startOfLog()).split(sign).length - 1;
    await until("the pause's last report", async () => (await count()) >= times);
    await inPod(space, pod, "touch /tmp/go");
    await until("the log to be rotated", async () => (await count()) < times);

    expect((await fromApi(space, pod)).pauses).toEqual([
      { container: "main", stage: "After", exitCode: 3 },
    ]);
    expect((await space.get("DebugRun", run.name)).status.phase).toBe("Paused");
    await space.release(pod);
    await run.reaches("Failed");
  };
  await Promise.all([outlast(true, "state=after", 2), outlast(false, "sub-process exited", 1)]);
});

test("the page's log ends with the step's last words, however much came before", async ({
  space,
}) => {
  await park(space, "yes $(printf %03000d 0) | head -n 600; echo last words; exit 3");
  const { pod } = await (await Run.start(space, { breakpoints })).paused();
  await until("the last words", async () => (await space.log(pod)).includes("last words"));
  const { text } = await fromApi(space, `${pod}/log?container=main&own=true`);
  expect(text.slice(-12)).toBe("0\nlast words");
  expect(text.length).toBeLessThanOrEqual(2 ** 20);
});
