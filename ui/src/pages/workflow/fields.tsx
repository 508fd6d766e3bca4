// The re-run form's fields.
import type { VNode } from "preact";
import { useId } from "preact/hooks";
import type { Parameter, WorkflowNode } from "../../api/types";
import { asText } from "../../text";
import { type Edits, editedValue, type PlanProps, type RunOptions } from "./plan";

interface TextFieldProps {
  label: string;
  value: string;
  hint?: string;
  onInput(value: string): void;
}

/** Shows a labelled text area. A plain input would drop the line breaks of a value. */
function TextField({ label, value, hint, onInput }: TextFieldProps): VNode {
  const id = useId();
  return (
    <>
      <label for={id}>{label}</label>
      <textarea
        id={id}
        rows={1}
        spellcheck={false}
        value={value}
        placeholder={hint}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
    </>
  );
}

interface ParameterFieldsProps {
  /** The word before each parameter's name. */
  label: string;
  originals: Parameter[];
  edits: Edits;
  setEdits(edits: Edits): void;
}

export function ParameterFields(props: ParameterFieldsProps): VNode {
  const { label, originals, edits, setEdits } = props;
  return (
    <>
      {originals.map((original) => (
        <TextField
          key={original.name}
          label={`${label} ${asText(original.name)}`}
          value={editedValue(original, edits)}
          onInput={(value) => setEdits({ ...edits, [original.name]: value })}
        />
      ))}
    </>
  );
}

interface OverrideFieldsProps extends PlanProps {
  node: WorkflowNode;
}

/** Shows what can be changed in a step that runs alone. */
export function OverrideFields({ node, plan, setPlan }: OverrideFieldsProps): VNode {
  function setLimit(resource: "memory" | "cpu", value: string): void {
    setPlan({ ...plan, limits: { ...plan.limits, [resource]: value.trim() } });
  }

  return (
    <>
      <ParameterFields
        label="Input"
        originals={node.inputs ?? []}
        edits={plan.inputs}
        setEdits={(inputs) => setPlan({ ...plan, inputs })}
      />
      <TextField
        label="Image"
        hint="as it was"
        value={plan.image}
        onInput={(image) => setPlan({ ...plan, image })}
      />
      <TextField
        label="Variables"
        hint="NAME=value, one a line"
        value={plan.env}
        onInput={(env) => setPlan({ ...plan, env })}
      />
      <TextField
        label="Memory limit"
        hint="such as 4Gi"
        value={plan.limits.memory ?? ""}
        onInput={(value) => setLimit("memory", value)}
      />
      <TextField
        label="CPU limit"
        hint="such as 500m"
        value={plan.limits.cpu ?? ""}
        onInput={(value) => setLimit("cpu", value)}
      />
    </>
  );
}

/**
 * Shows the run's options.
 * An option that is undefined has its default, and stays out of the spec.
 */
export function OptionFields({ plan, setPlan }: PlanProps): VNode {
  const { agent, templateSource, outputs, exitHandlers, lifetimeSeconds } = plan.options;
  const defaultExitHandlers = plan.node ? "Skip" : "Run";

  function setOptions(change: RunOptions): void {
    setPlan({ ...plan, options: { ...plan.options, ...change } });
  }

  function setLifetime(minutes: number): void {
    const seconds = Math.round(minutes) * 60;
    // An empty field reads as NaN. That and 0 both mean the default.
    setOptions({ lifetimeSeconds: seconds || undefined });
  }

  return (
    <div class="choices">
      <Checkbox
        label="Use the agent"
        isChecked={agent !== false}
        onChange={(isChecked) => setOptions({ agent: isChecked ? undefined : false })}
      />
      <Checkbox
        label="Use today's WorkflowTemplates"
        isChecked={templateSource === "Current"}
        onChange={(isChecked) => setOptions({ templateSource: isChecked ? "Current" : undefined })}
      />
      <Checkbox
        label="Write artifacts where the original did"
        isChecked={outputs === "Original"}
        onChange={(isChecked) => setOptions({ outputs: isChecked ? "Original" : undefined })}
      />
      <Checkbox
        label="Run exit handlers and hooks"
        isChecked={(exitHandlers ?? defaultExitHandlers) === "Run"}
        onChange={(isChecked) => setOptions({ exitHandlers: isChecked ? "Run" : "Skip" })}
      />
      <label>
        End it after
        <input
          type="number"
          min={1}
          placeholder="240"
          value={lifetimeSeconds ? lifetimeSeconds / 60 : ""}
          onInput={(event) => setLifetime(event.currentTarget.valueAsNumber)}
        />
        minutes
      </label>
    </div>
  );
}

interface CheckboxProps {
  label: string;
  isChecked: boolean;
  onChange(isChecked: boolean): void;
}

function Checkbox({ label, isChecked, onChange }: CheckboxProps): VNode {
  return (
    <label>
      <input type="checkbox" checked={isChecked} onChange={() => onChange(!isChecked)} />
      {label}
    </label>
  );
}
