// A workflow that costs as much to rewrite as stepshell allows.
import { manifest } from "./kube";
import { shellTemplate } from "./space";

const KEYS = 1200;

/** A WorkflowTemplate in which each key may be any other, so that comparing them uses up the budget. */
export function costlyTemplate(name) {
  const artifacts = Array.from({ length: KEYS }, (_, index) => ({
    name: `a${index}`,
    path: `/tmp/${index}`,
    s3: { key: `${"{{item}}".repeat(8)}/${index}` },
  }));
  const main = shellTemplate("main", "true", { inputs: { artifacts }, outputs: { artifacts } });
  return manifest("WorkflowTemplate", name, { spec: { entrypoint: "main", templates: [main] } });
}
