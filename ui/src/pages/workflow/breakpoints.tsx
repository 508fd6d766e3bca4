import type { VNode } from "preact";
import { hasBreakpoint, type PlanProps, type Template, toggleBreakpoint, type When } from "./plan";

const MOMENTS: { when: When; label: string }[] = [
  { when: "Before", label: "Before" },
  { when: "OnFailure", label: "On failure" },
  { when: "After", label: "After" },
];

interface BreakpointTogglesProps extends PlanProps {
  /** What the breakpoints are on, for a screen reader. */
  subject: string;
  templates: Template[];
}

/** Shows a toggle for each moment at which the templates, or `EVERY_STEP`, can stop. */
export function BreakpointToggles(props: BreakpointTogglesProps): VNode {
  const { subject, templates, plan, setPlan } = props;
  return (
    <fieldset class="toggles" aria-label={`Breakpoints of ${subject}`}>
      {MOMENTS.map(({ when, label }) => (
        <button
          key={when}
          type="button"
          aria-pressed={hasBreakpoint(plan, when, templates)}
          onClick={() => setPlan(toggleBreakpoint(plan, when, templates))}
        >
          {label}
        </button>
      ))}
    </fieldset>
  );
}
