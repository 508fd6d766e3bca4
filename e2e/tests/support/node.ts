// The cluster's node, for faults and measurements.
import { call } from "./kube";
import { output, run } from "./programs";
import { CHECKOUT } from "./settings";

export function onNode(line) {
  return output(run(`${CHECKOUT}/e2e/cluster/on-node`, ["sh", "-c", line]));
}

/** The node starts a part again when it dies. */
export function signalPart(part, signal) {
  return onNode(`kill -${signal} "$(cat /run/${part}.pid)"`);
}

/** Of a pod's first container, as the node sees it. */
export function processOf(pod) {
  const id = pod.status.containerStatuses[0].containerID.split("//")[1];
  return onNode(`cat /run/containerd/io.containerd.runtime.v2.task/k8s.io/${id}/init.pid`);
}

/** `mebibytes` is all resident memory. `anonymousBytes` leaves out the binary's pages, which come and go. */
export async function usageOf(pod) {
  const pid = await processOf(pod);
  const report = await onNode(`cat /proc/${pid}/status; echo Open: $(ls /proc/${pid}/fd | wc -l)`);
  const number = (name) => Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(report)[1]);
  return {
    mebibytes: number("VmRSS") / 1024,
    anonymousBytes: number("RssAnon") * 1024,
    descriptors: number("Open"),
  };
}

/** The API server's count of the execs, followed logs and narrow watches that only runs and sessions open. */
export async function heldStreams() {
  const lines = (await call("GET", "/metrics"))
    .split("\n")
    .filter((line) => line.startsWith("apiserver_longrunning_requests{"));
  const ours = lines.filter((line) =>
    /resource="(pods|workflows)",scope="(namespace|resource)"/.test(line),
  );
  return ours.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}
