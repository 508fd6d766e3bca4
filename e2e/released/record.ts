// Records what the stepshell in the demo really stores and logs, as fixtures of tests/released/RELEASE.
import { mkdirSync, writeFileSync } from "node:fs";
import { stringify } from "yaml";
import { manifest } from "../tests/support/kube";
import { startWithLogin } from "../tests/support/provider";
import { inPod, shellIn } from "../tests/support/runs";
import { BUSYBOX, DISTROLESS, RELEASED } from "../tests/support/settings";
import { parked, shellTemplate, test, workflowOf } from "../tests/support/space";
import { until } from "../tests/support/wait";
import { Web } from "../tests/support/web";

const AGENT = "/var/run/stepshell/bin/stepshell";
const MAX_REDIRECTS = 10;
const runAs = { serviceAccountName: "debugger" };
const ttlSecondsAfterFinished = 3600;

function save(file, documents) {
  if (!process.env.RELEASE) throw new Error("name the release, as in RELEASE=0.2.0");
  const folder = `${RELEASED}/${process.env.RELEASE}`;
  const texts = documents.map((document) => `---\n${stringify(document, { lineWidth: 0 })}`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/${file}`, texts.join(""));
}

async function allowRunAs(space) {
  await space.create(manifest("ServiceAccount", runAs.serviceAccountName));
  await space.grant(`system:serviceaccount:${space.name}:${runAs.serviceAccountName}`);
  const impersonate = { apiGroups: [""], resources: ["serviceaccounts"], verbs: ["impersonate"] };
  await space.grant("alice", (rules) => [...rules, impersonate]);
}

/** Creates one of our resources as alice, with a group. */
async function request(space, kind, name, spec) {
  const requester = { user: "alice", groups: ["data"] };
  const object = manifest(kind, name, { spec: { requester, ttlSecondsAfterFinished, ...spec } });
  await space.create(object, { as: "alice", groups: ["data"] });
}

/** Follows the provider's redirects as a browser would, and returns a client with the login. */
async function logIn(site) {
  const cookies = new Map();
  const cookieHeader = () => ({ Cookie: [...cookies.values()].join("; ") });
  let address = new URL(`${site}/auth/login`);
  for (let redirects = 0; redirects < MAX_REDIRECTS; redirects++) {
    const method = address.pathname.startsWith("/interaction/") ? "POST" : "GET";
    const answer = await fetch(address, { method, headers: cookieHeader(), redirect: "manual" });
    for (const cookie of answer.headers.getSetCookie()) {
      cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    }
    if (address.pathname === "/auth/callback") return new Web(site, cookieHeader());
    address = new URL(answer.headers.get("location"), address);
  }
  throw new Error("the login never came back to the web server");
}

async function debugRuns(space) {
  const step = shellTemplate("step", "exit 3", {
    inputs: { parameters: [{ name: "day", value: "monday" }] },
  });
  const original = await space.runWorkflow(
    workflowOf("w", [step], { arguments: { parameters: [{ name: "region", value: "north" }] } }),
    "Failed",
  );
  await request(space, "DebugRun", "paused", {
    runAs,
    workflowRef: { name: "w", uid: original.metadata.uid },
    onlyNode: "w",
    parameters: [{ name: "region", value: "south" }],
    overrides: {
      image: BUSYBOX,
      resources: { requests: { cpu: "10m" }, limits: { cpu: 1, memory: "64Mi" } },
      env: [{ name: "VERBOSE", value: "1" }],
      inputs: [{ name: "day", value: "friday" }],
    },
    templateSource: "Stored",
    outputs: "Isolated",
    exitHandlers: "Skip",
    breakpoints: [{ when: "OnFailure" }],
    lifetimeSeconds: 600,
  });

  const missing = { name: "missing", optional: true };
  const sources = [
    { configMapKeyRef: { ...missing, key: "a" } },
    { secretKeyRef: { ...missing, key: "b" } },
    { fieldRef: { apiVersion: "v1", fieldPath: "metadata.name" } },
    { fileKeyRef: { volumeName: "work", path: "env", key: "C", optional: true } },
    { resourceFieldRef: { containerName: "main", resource: "limits.cpu", divisor: "1m" } },
  ];
  const owner = { name: "missing", clusterScope: true };
  await request(space, "DebugRun", "refused", {
    workflowTemplateRef: owner,
    overrides: {
      container: "main",
      env: sources.map((valueFrom, index) => ({ name: `V${index}`, valueFrom })),
    },
    templateSource: "Current",
    outputs: "Original",
    exitHandlers: "Run",
    breakpoints: [
      { when: "Before", templates: [{ name: "step", templateRef: owner }], containers: ["main"] },
    ],
  });

  const container = { image: DISTROLESS, command: ["/bin/sleep", "0"] };
  const workflowSpec = { entrypoint: "step", templates: [{ name: "step", container }] };
  const cronSpec = { schedules: ["0 0 1 1 *"], suspend: true, workflowSpec };
  await space.create(manifest("CronWorkflow", "yearly", { spec: cronSpec }));
  await request(space, "DebugRun", "succeeded", {
    cronWorkflowRef: { name: "yearly" },
    agent: false,
    breakpoints: [{ when: "After" }],
  });
  const [{ pod }] = (await space.reaches("DebugRun", "succeeded", "Paused")).status.paused;
  const { uid } = (await space.get("Pod", pod)).metadata;
  await request(space, "StepRelease", "by-debug-container", {
    runAs,
    podRef: { name: pod, uid },
    container: "main",
    stage: "After",
  });
  await space.reaches("DebugRun", "succeeded", "Succeeded");
  await space.reaches("DebugRun", "paused", "Paused");
}

async function shellSessions(space, onTestFinished) {
  const { uid } = (await space.startPod("app")).metadata;
  await request(space, "ShellSession", "direct", {
    podRef: { name: "app", uid },
    container: "main",
    command: ["cat", "/etc/hosts"],
    tty: false,
    client: "Direct",
    lifetimeSeconds: 600,
    debug: { image: BUSYBOX },
  });

  const exiting = await shellIn(space, "app");
  exiting.type("exit 7\n");
  await space.reaches("ShellSession", await exiting.ready(), "Ended");

  const { server } = await startWithLogin(onTestFinished);
  const loggedIn = await logIn(server.site);
  const session = await loggedIn.terminal({ ns: space.name, pod: "app" }).ready();
  const headers = { "X-Stepshell": "1", Origin: server.site };
  await loggedIn.send("POST", "/auth/logout", { body: {}, headers });
  await space.reaches("ShellSession", session, "Ended");

  await request(space, "ShellSession", "unclaimed", { podRef: { name: "app" }, client: "Web" });
  await space.reaches("ShellSession", "unclaimed", "Ready");
  await request(space, "StepRelease", "not-paused", { podRef: { name: "app" } });
  await space.reaches("StepRelease", "not-paused", "Failed");
}

test("stored objects", async ({ space, onTestFinished }) => {
  await allowRunAs(space);
  await Promise.all([debugRuns(space), shellSessions(space, onTestFinished)]);
  const objects = [];
  for (const kind of ["DebugRun", "ShellSession", "StepRelease"]) {
    objects.push(...(await space.list(kind)));
  }
  for (const object of objects) delete object.metadata.managedFields;
  save("objects.yaml", objects);
});

test("the agent's log", async ({ space }) => {
  await space.create(parked("printf 'no newline' >&2; test -e /tmp/mended || exit 3"));
  const run = await space.request("DebugRun", {
    workflowRef: { name: "parked" },
    breakpoints: [{ when: "Before" }, { when: "After" }],
  });
  const [{ pod }] = (await space.reaches("DebugRun", run, "Paused")).status.paused;
  const { metadata, spec, status } = await space.get("Pod", pod);

  // Each moment holds what was logged since the one before, and the pause that the operator then reported.
  const moments = [];
  let logged = "";
  async function record(expected) {
    const pause = await until(`the pause ${JSON.stringify(expected)}`, async () => {
      const [{ stage, exitCode }] = (await space.get("DebugRun", run)).status.paused;
      return stage === expected.stage && exitCode === expected.exitCode && { stage, exitCode };
    });
    await recordLog(pause);
  }
  async function recordLog(pause) {
    const log = await space.log(pod);
    moments.push({ log: log.slice(logged.length), pause });
    logged = log;
  }

  await record({ stage: "Before" });
  await space.release(pod);
  await record({ stage: "After", exitCode: 3 });
  await inPod(space, pod, `touch /tmp/mended; ${AGENT} again`);
  await record({ stage: "After", exitCode: 0 });
  await space.release(pod);
  await until("the agent's last line", async () => (await space.log(pod)).includes("state=done"));
  await recordLog(null);

  const { name, command, env } = spec.containers.find(({ name }) => name === "main");
  const ours = env.filter(({ name }) => /^(STEPSHELL|ARGO_DEBUG)_/.test(name));
  const trimmedPod = {
    metadata: { name: metadata.name, uid: metadata.uid },
    spec: { containers: [{ name, command, env: ours }] },
    status: { containerStatuses: status.containerStatuses.filter(({ name }) => name === "main") },
  };
  save("agent-log.yaml", [{ pod: trimmedPod, moments }]);
});
