// The re-run form's fields.
import type { VNode } from "preact";
import { useId } from "preact/hooks";
import type { Schema, WorkflowNode } from "../../api";
import { asText } from "../../text";
import { type Plan, type Planning, typedOr } from "./plan";

/** A text area, because an input would drop the line breaks of a value. */
function Field(props: {
  label: string;
  value: string;
  hint?: string;
  set(value: string): void;
}): VNode {
  const id = useId();
  return (
    <>
      <label for={id}>{props.label}</label>
      <textarea
        id={id}
        rows={1}
        spellcheck={false}
        value={props.value}
        placeholder={props.hint}
        onInput={(event) => props.set(event.currentTarget.value)}
      />
    </>
  );
}

interface ValuesProps {
  label: string;
  originals: Schema["Parameter"][];
  typed: Record<string, string>;
  setTyped(typed: Record<string, string>): void;
}

export function Values({ label, originals, typed, setTyped }: ValuesProps): VNode {
  return (
    <>
      {originals.map((original) => (
        <Field
          key={original.name}
          label={`${label} ${asText(original.name)}`}
          value={typedOr(original, typed)}
          set={(value) => setTyped({ ...typed, [original.name]: value })}
        />
      ))}
    </>
  );
}

export function Overrides({ node, plan, setPlan }: Planning & { node: WorkflowNode }): VNode {
  const limit = (label: string, resource: string, hint: string): VNode => (
    <Field
      label={label}
      hint={hint}
      value={plan.limits[resource] ?? ""}
      set={(value) => setPlan({ ...plan, limits: { ...plan.limits, [resource]: value.trim() } })}
    />
  );
  return (
    <>
      <Values
        label="Input"
        originals={node.inputs ?? []}
        typed={plan.inputs}
        setTyped={(inputs) => setPlan({ ...plan, inputs })}
      />
      <Field
        label="Image"
        hint="as it was"
        value={plan.image}
        set={(image) => setPlan({ ...plan, image })}
      />
      <Field
        label="Variables"
        hint="NAME=value, one a line"
        value={plan.env}
        set={(env) => setPlan({ ...plan, env })}
      />
      {limit("Memory limit", "memory", "such as 4Gi")}
      {limit("CPU limit", "cpu", "such as 500m")}
    </>
  );
}

export function Options({ plan, setPlan }: Planning): VNode {
  const { agent, templateSource, outputs, exitHandlers, lifetimeSeconds } = plan.options;
  const set = (change: Plan["options"]): void =>
    setPlan({ ...plan, options: { ...plan.options, ...change } });
  const box = (label: string, isChecked: boolean, change: Plan["options"]): VNode => (
    <label>
      <input type="checkbox" checked={isChecked} onChange={() => set(change)} />
      {label}
    </label>
  );
  const runsHandlers = exitHandlers ? exitHandlers === "Run" : !plan.node;
  return (
    <div class="choices">
      {box("Use the agent", agent !== false, { agent: agent === false ? undefined : false })}
      {box("Use today's WorkflowTemplates", !!templateSource, {
        templateSource: templateSource ? undefined : "Current",
      })}
      {box("Write artifacts where the original did", !!outputs, {
        outputs: outputs ? undefined : "Original",
      })}
      {box("Run exit handlers and hooks", runsHandlers, {
        exitHandlers: runsHandlers ? "Skip" : "Run",
      })}
      <label>
        End it after
        <input
          type="number"
          min={1}
          placeholder="240"
          value={lifetimeSeconds ? lifetimeSeconds / 60 : ""}
          onInput={(event) =>
            set({
              lifetimeSeconds: Math.round(event.currentTarget.valueAsNumber) * 60 || undefined,
            })
          }
        />
        minutes
      </label>
    </div>
  );
}
