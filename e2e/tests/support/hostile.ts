// A real workflow whose step names, message and log hold HTML and escape sequences.
import { shellTemplate, workflowOf } from "./space";

export const HTML = "<img src=x onerror=alert>";

/** Both of its steps fail. */
export function hostileWorkflow() {
  const line = `printf '${HTML}\\033]0;owned\\007\\033[2J\\n' | tee /dev/termination-log; exit 3`;
  const all = {
    name: "all",
    steps: [[{ name: "load", template: "load", withItems: [HTML, "\x1b[31mred"] }]],
  };
  return workflowOf("w", [all, shellTemplate("load", line)]);
}
