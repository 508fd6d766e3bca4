// A shell in any pod, with any role that should have one.
import { expect } from "vitest";
import { auditedCalls } from "./support/audit";
import { call, manifest } from "./support/kube";
import { output } from "./support/programs";
import { shellIn } from "./support/runs";
import { BUSYBOX, DISTROLESS } from "./support/settings";
import { test } from "./support/space";
import { web } from "./support/web";

const RESTRICTED = {
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};
const env = [
  { name: "ODD", value: "a 'b'\n$c" },
  { name: "not.a-name", value: "x" },
  { name: "LD_PRELOAD", value: "/absent.so" },
];

async function printed(space, pod, cmd, query = {}) {
  const terminal = web.terminal({ ns: space.name, pod, cmd, ...query });
  expect(await terminal.ended).toMatchObject({ code: 0, error: "" });
  return terminal;
}

test.for([
  ["only its image names", {}, {}, "65532 0"],
  ["is hidden by Pod Security restricted", RESTRICTED, {}, "65532 0"],
  ["has no group in the spec", { runAsUser: 1234 }, { shareProcessNamespace: true }, "1234 0"],
  ["its pod names", {}, { securityContext: { runAsUser: 7, runAsGroup: 8 } }, "7 8"],
])(
  "a debug container has the files and environment of a target whose user %s",
  async ([, securityContext, fields, ids], { space }) => {
    if (securityContext === RESTRICTED) {
      await call("PATCH", `/api/v1/namespaces/${space.name}`, {
        metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
      });
    }
    await space.startPod("bare", { image: DISTROLESS, securityContext, env }, fields);
    const look = () =>
      printed(
        space,
        "bare",
        'echo $(id -u) $(id -g) $(ls $STEPSHELL_TARGET/root/bin) "[$ODD]" "[$LD_PRELOAD]"',
        {
          debug: true,
        },
      );
    const [first, second] = [await look(), await look()];
    expect(first.text).toBe(`${ids} cp false sleep [a 'b'\r\n$c] []\r\n`);
    expect(first.messages[0].message).toContain(
      fields.shareProcessNamespace ? "$STEPSHELL_TARGET/root" : "/proc/1/root",
    );
    expect(second.messages[0].container).toBe(first.messages[0].container);
  },
);

test("a debug container has the target's mounts as they are, never a token, and is told of those left out", async ({
  space,
}) => {
  const volumeMounts = [
    { name: "data", mountPath: "/data", readOnly: true },
    { name: "data", mountPath: "/part", subPath: "part" },
  ];
  await space.startPod("app", { volumeMounts }, { volumes: [{ name: "data", emptyDir: {} }] });
  const terminal = await printed(
    space,
    "app",
    "grep -E ' /(data|part|var/run/secrets)' /proc/mounts | cut -d' ' -f2,4 | cut -d, -f1",
    { debug: true },
  );
  expect([terminal.text, terminal.messages[0].message]).toEqual([
    "/data ro\r\n",
    expect.stringContaining("only there for: /part"),
  ]);
  const shell = await shellIn(space, "app", { debug: true });
  await shell.shows("The files of main are under /proc/1/root");
});

test("a debug image that cannot be pulled, or cannot start, is reported in the kubelet's words", async ({
  space,
}) => {
  await space.startPod("app");
  const refusal = async (image) =>
    (await web.post(`namespaces/${space.name}/pods/app/debug`, { image })).body;
  expect(await refusal(DISTROLESS)).toEqual({
    code: 422,
    error: expect.stringContaining('"tail": executable file not found'),
  });
  expect(await refusal("local.test/absent:1")).toEqual({
    code: 422,
    error: expect.stringContaining('pull image "local.test/absent:1"'),
  });
});

test("a running init container, a sidecar and another's ephemeral container can be chosen, and a pending one says so", async ({
  space,
}) => {
  const sleeper = (name) => ({
    name,
    image: BUSYBOX,
    command: ["sleep", "600"],
    env: [{ name: "WHO", value: name }],
  });
  const spec = {
    initContainers: [{ ...sleeper("sidecar"), restartPolicy: "Always" }, sleeper("init")],
    containers: [sleeper("main")],
    terminationGracePeriodSeconds: 0,
  };
  await space.create(manifest("Pod", "app", { spec }));
  await space.waitFor(
    "Pod",
    "app",
    "to initialize",
    ({ status }) => status.initContainerStatuses[1].state.running,
  );
  await call("PATCH", `${space.path("Pod", "app")}/ephemeralcontainers`, {
    spec: { ephemeralContainers: [sleeper("theirs")] },
  });
  for (const container of ["init", "sidecar", "theirs"])
    expect((await printed(space, "app", "printf $WHO", { container })).text).toBe(container);
  const pending = await space.request("ShellSession", { podRef: { name: "app" } });
  await space.waitFor("ShellSession", pending, "to explain", ({ status }) =>
    status.message.includes("to start: PodInitializing"),
  );
});

test("a role with only create on pods/exec has shells, sizes, exit codes and copies, over SPDY", async ({
  space,
}) => {
  await space.startPod("app");
  await space.grant("alice", (rules) =>
    rules.map((rule) =>
      rule.resources.includes("pods/exec") ? { ...rule, verbs: ["create"] } : rule,
    ),
  );
  const shell = await shellIn(space, "app", { cols: 90, rows: 30 });
  shell.socket.send(JSON.stringify({ type: "resize", cols: 91, rows: 31 }));
  shell.type(
    'until [ "$(stty size)" = "31 91" ]; do sleep 0.1; done; head -c 300000 /dev/zero | tr "\\0" %; exit 9\n',
  );
  expect(await shell.ended).toMatchObject({ close: 1000, code: 9 });
  expect(shell.text).toContain("%".repeat(300_000));
  await output(space.stepshell(["cp", import.meta.filename, "app:/tmp/copy"]));
  expect((await printed(space, "app", "head -n 1 /tmp/copy")).text).toContain("A shell in any pod");
  const execs = (await auditedCalls(space.name)).filter(({ resource }) => resource === "pods/exec");
  expect(new Set(execs.map(({ verb, code }) => `${verb} ${code}`))).toEqual(
    new Set(["get 403", "create 101"]),
  );
});
