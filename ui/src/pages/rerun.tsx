import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { path, post, type TemplateSelector, type Warning, type Workflow } from "../api";
import { useAction } from "../hooks";
import { Notice } from "../widgets";

const STAGES = {
  onFailure: "On failure",
  after: "After the command",
  before: "Before the command",
  both: "Before and after",
};

/** The warnings that came with a debug workflow that was started in this tab. */
export function warningsOfRun(workflow: string): string[] {
  return JSON.parse(sessionStorage.getItem(`stepshell.warnings.${workflow}`) ?? "[]");
}

function label({ name, templateRef }: TemplateSelector): string {
  return templateRef ? `${name} (${templateRef.clusterScope ? "cluster " : ""}${templateRef.name})` : name;
}

export function RerunPanel({ namespace, workflow }: { namespace: string; workflow: Workflow }): VNode {
  const failed = workflow.nodes
    .filter((node) => node.type === "Pod" && node.phase === "Failed")
    .map((node) => node.templateName);
  const [picked, setPicked] = useState<string[]>();
  const chosen = picked ?? workflow.templates.filter(({ name }) => failed.includes(name)).map(label);
  const [stage, setStage] = useState("onFailure");
  const [agent, setAgent] = useState(true);
  const action = useAction();

  async function submit(): Promise<void> {
    const templates = workflow.templates.filter((template) => chosen.includes(label(template)));
    const route = path("namespaces", namespace, "workflows", workflow.name, "debug");
    const run = await post<{ name: string; warnings: Warning[] }>(route, { stage, templates, agent });
    sessionStorage.setItem(
      `stepshell.warnings.${run.name}`,
      JSON.stringify(run.warnings.map(({ message }) => message)),
    );
    location.assign(path("wf", namespace, run.name));
  }

  return (
    <section class="panel">
      <h2>Re-run with breakpoint</h2>
      <fieldset>
        <legend>Templates (none chosen means all)</legend>
        {workflow.templates.map(label).map((name) => (
          <label key={name}>
            <input
              type="checkbox"
              checked={chosen.includes(name)}
              onChange={() =>
                setPicked(chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name])
              }
            />
            {name}
          </label>
        ))}
      </fieldset>
      <fieldset>
        <legend>Pause</legend>
        {Object.entries(STAGES).map(([value, text]) => (
          <label key={value}>
            <input type="radio" name="stage" checked={stage === value} onChange={() => setStage(value)} />
            {text}
          </label>
        ))}
      </fieldset>
      <fieldset>
        <label>
          <input type="checkbox" checked={agent} onChange={() => setAgent(!agent)} />
          Use the agent
        </label>
      </fieldset>
      <button type="button" class="primary" disabled={action.isBusy} onClick={() => action.run(submit)}>
        {action.isBusy ? "Starting…" : "Re-run"}
      </button>
      <Notice kind="error">{action.error}</Notice>
    </section>
  );
}
