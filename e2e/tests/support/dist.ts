// What `make dist` packaged, and loading images into the local cluster.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { output, run } from "./programs";
import { CHECKOUT, DIST } from "./settings";

const IMAGES = `${CHECKOUT}/e2e/cluster/images`;

/** The path of the packaged file whose name matches. */
export function packaged(pattern) {
  const name = readdirSync(DIST).find((name) => pattern.test(name));
  if (!name) throw new Error(`${DIST} holds nothing like ${pattern}; run make dist`);
  return join(DIST, name);
}

export async function loadPackagedImages() {
  for (const pattern of [/^stepshell-\d.*\.oci\.tar$/, /^stepshell-agent-/]) {
    await output(run("sh", ["-c", '"$0" import <"$1"', IMAGES, packaged(pattern)]));
  }
}

/** Values that leave the packaged chart to name its own images. */
export function withPackagedImages(values) {
  return { ...values, image: { repository: "stepshell", pullPolicy: "Never" }, agent: {} };
}

/** Loads an image that holds this binary. Returns its name, whose tag is the binary's hash. */
export function loadImageOf(binary) {
  return output(run(IMAGES, ["of", binary]));
}
