// Stopping, starting and changing the stepshell under test.
import { call, pathOf } from "./kube";
import { kubectl, output, run } from "./programs";
import { CHECKOUT } from "./settings";
import { until } from "./wait";
import { web } from "./web";

export const CHART = `${CHECKOUT}/helm/stepshell`;

export function helm(args, input = "") {
  return run("helm", ["--namespace", "stepshell", ...args], { input });
}

export async function podsOf(half) {
  const selector = `app.kubernetes.io/instance=stepshell,app.kubernetes.io/component=${half}`;
  return (await call("GET", `${pathOf("Pod", "stepshell")}?labelSelector=${selector}`)).items;
}

export function isReady(pod) {
  return !pod.metadata.deletionTimestamp && pod.status.containerStatuses?.[0].ready;
}

export async function scale(half, replicas) {
  const deployment = `deployment/stepshell-${half}`;
  await output(kubectl(["--namespace=stepshell", "scale", deployment, `--replicas=${replicas}`]));
  await until(`${replicas} of ${half}`, async () => {
    const pods = await podsOf(half);
    return pods.length === replicas && pods.every(isReady);
  });
}

/** Read afresh from the operator, as its pod's readiness lags. */
export async function operatorReadiness() {
  const [pod] = await podsOf("operator");
  const probe = call("GET", `${pathOf("Pod", "stepshell", pod.metadata.name)}:9090/proxy/readyz`);
  return (await probe.catch((error) => error.message)).trim();
}

export async function metricsOf(pod) {
  return call("GET", `${pathOf("Pod", "stepshell", pod.metadata.name)}:9090/proxy/metrics`);
}

/** The values that stepshell was last installed with. */
export async function installedValues() {
  return JSON.parse(await output(helm(["get", "values", "stepshell", "--output=json"])));
}

/** Installs or upgrades the checkout's chart. */
export function install(values, ...flags) {
  return installChart(CHART, values, ...flags);
}

/** Installs or upgrades to a chart, and returns when no pod of an earlier version is left. */
export async function installChart(chart, values, ...flags) {
  const upgrade = ["upgrade", "--install", "stepshell", chart];
  await output(helm([...upgrade, "--values=-", "--wait", "--timeout=2m", ...flags], values));
  for (const half of ["frontend-server", "operator"]) {
    await until(half, async () => (await podsOf(half)).every(isReady));
  }
}

export function served() {
  return until("the page", async () => (await web.send("GET", "/readyz")).status === 200);
}
