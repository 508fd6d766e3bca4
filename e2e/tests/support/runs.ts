// Shorthand for workflows and their debug runs.
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { manifest } from "./kube";
import { output, run } from "./programs";
import { BUSYBOX, CHECKOUT } from "./settings";
import { until } from "./wait";
import { web } from "./web";

/** An object from its spec in YAML, in which IMAGE stands for busybox. */
export function argo(kind, name, spec) {
  return manifest(kind, name, { spec: parse(spec.replaceAll("IMAGE", BUSYBOX)) });
}

/** A DebugRun of workflow `w`, unless the spec names another source. */
export class Run {
  constructor(
    readonly space,
    readonly name,
  ) {}

  static async start(space, spec) {
    const source =
      spec.workflowTemplateRef || spec.cronWorkflowRef ? {} : { workflowRef: { name: "w" } };
    return new Run(space, await space.request("DebugRun", { ...source, ...spec }));
  }

  async reaches(phase) {
    return (await this.space.reaches("DebugRun", this.name, phase)).status;
  }

  /** Waits for a status that `holds`, and returns it. */
  async shows(what, holds) {
    const hasSuchStatus = ({ status }) => status && holds(status);
    const run = await this.space.waitFor("DebugRun", this.name, what, hasSuchStatus);
    return run.status;
  }

  /** The one container that is paused. */
  async paused() {
    const { paused } = await this.reaches("Paused");
    if (paused.length !== 1) throw new Error(`several are paused: ${JSON.stringify(paused)}`);
    return paused[0];
  }

  async workflow() {
    const { workflow } = await this.shows("to be submitted", (status) => status.workflow);
    return this.space.get("Workflow", workflow.name);
  }

  /** The nodes that ran a pod, by display name. */
  async steps() {
    const { status } = await this.workflow();
    const nodes = Object.values(status?.nodes ?? {}).filter(({ type }) => type === "Pod");
    return Object.fromEntries(nodes.map((node) => [node.displayName, node]));
  }

  async phases() {
    return Object.fromEntries(
      Object.entries(await this.steps()).map(([name, node]) => [name, node.phase]),
    );
  }
}

export async function shellIn(space, pod, query = {}) {
  const terminal = web.terminal({ ns: space.name, pod, ...query });
  await terminal.ready();
  return terminal;
}

export function inPod(space, pod, line, container = "main") {
  return output(space.kubectl("alice", ["exec", pod, "-c", container, "--", "sh", "-c", line]));
}

export function nothingRuns(space, seconds = 120) {
  const isRunning = ({ status }) => status.containerStatuses?.some(({ state }) => state.running);
  return until("every pod to end", async () => !(await space.list("Pod")).some(isRunning), seconds);
}

/** An object of the local cluster's S3 store, which keeps each as a file. */
export async function storedObject(key) {
  const state = await output(
    run("bash", ["-c", `source "$0/e2e/cluster/settings.sh"; echo "$STATE"`, CHECKOUT]),
  );
  return readFileSync(`${state}/s3/artifacts/${key}`, "utf8");
}
