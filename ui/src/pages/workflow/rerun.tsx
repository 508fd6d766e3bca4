import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { RunSpec, Workflow } from "../../api";
import { asText } from "../../text";
import { ActionButton } from "../../widgets/buttons";
import { Breakpoints } from "./breakpoints";
import { Options, Overrides, Values } from "./fields";
import { type Planning, specOf, templateLabel } from "./plan";
import { Submit } from "./submit";

export function RerunPanel(
  props: Planning & { workflow: Workflow; lacking: string[] | undefined },
): VNode {
  const { workflow, plan, setPlan, lacking } = props;
  const spec = specOf(workflow, plan);
  // A copy may hold just one step of its original.
  const whole = workflow.debugOf ? "this copy" : "the whole workflow";
  const chosen = new Set(
    plan.stops.flatMap(({ template }) => (template ? templateLabel(template) : [])),
  );
  const [copy, setCopy] = useState<{ spec: string; yaml: string; isInClipboard: boolean }>();

  async function copyAsYaml(): Promise<void> {
    const yaml = await manifest(workflow, spec);
    // A page that is served without TLS has no clipboard.
    const written = navigator.clipboard?.writeText(yaml).then(() => true);
    setCopy({
      spec: JSON.stringify(spec),
      yaml,
      isInClipboard: (await written?.catch(() => false)) ?? false,
    });
  }

  return (
    <section id="rerun" class="card panel" aria-label="Re-run" tabIndex={-1}>
      <div class="bar">
        <h2>{plan.node ? `Re-run ${asText(plan.node.displayName)} alone` : `Re-run ${whole}`}</h2>
        {plan.node && (
          <button type="button" class="link" onClick={() => setPlan({ ...plan, node: undefined })}>
            Re-run {whole} instead
          </button>
        )}
      </div>
      <div class="form">
        <span>{plan.node ? "Stop it" : "Stop every step"}</span>
        <Breakpoints of="every step" templates={[]} plan={plan} setPlan={setPlan} />
        <Values
          label="Parameter"
          originals={workflow.parameters}
          typed={plan.parameters}
          setTyped={(parameters) => setPlan({ ...plan, parameters })}
        />
        {plan.node && <Overrides node={plan.node} plan={plan} setPlan={setPlan} />}
      </div>
      <details>
        <summary>Breakpoints by template{chosen.size > 0 && `: ${[...chosen].join(", ")}`}</summary>
        <div class="form">
          {workflow.templates.map((template) => (
            <>
              <span>{templateLabel(template)}</span>
              <Breakpoints
                of={`template ${templateLabel(template)}`}
                templates={[template]}
                {...{ plan, setPlan }}
              />
            </>
          ))}
        </div>
      </details>
      <details>
        <summary>More options</summary>
        <Options plan={plan} setPlan={setPlan} />
      </details>
      <Submit namespace={workflow.namespace} spec={spec} label="Re-run" lacking={lacking}>
        <ActionButton label="Copy as YAML" busyLabel="Copy as YAML" act={copyAsYaml} />
        <span class="quiet">
          The original stays as it is, but what a step's own code writes or sends is real.
        </span>
      </Submit>
      {copy?.spec === JSON.stringify(spec) && (
        <figure>
          <figcaption aria-live="polite">
            {copy.isInClipboard ? "Copied. " : ""}For kubectl apply, or Git:
          </figcaption>
          <pre class="selectable">{copy.yaml}</pre>
        </figure>
      )}
    </section>
  );
}

async function manifest({ namespace, name }: Workflow, spec: RunSpec): Promise<string> {
  const { stringify } = await import("yaml");
  const metadata = { name: `debug-${name}`, namespace };
  // kubectl reads YAML 1.1, in which a bare `no` is not a string.
  return stringify(
    { apiVersion: "stepshell.io/v1alpha1", kind: "DebugRun", metadata, spec },
    { version: "1.1" },
  );
}
