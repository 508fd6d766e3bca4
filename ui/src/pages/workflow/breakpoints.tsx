import type { VNode } from "preact";
import { isSet, type Planning, type Template, toggled, type When } from "./plan";

const MOMENTS: [When, string][] = [
  ["Before", "Before"],
  ["OnFailure", "On failure"],
  ["After", "After"],
];

/** With no templates, it stands for every step. */
export function Breakpoints({
  of,
  templates,
  plan,
  setPlan,
}: Planning & { of: string; templates: Template[] }): VNode {
  return (
    <fieldset class="toggles" aria-label={`Breakpoints of ${of}`}>
      {MOMENTS.map(([when, label]) => (
        <button
          key={when}
          type="button"
          aria-pressed={isSet(plan, when, templates)}
          onClick={() => setPlan(toggled(plan, when, templates))}
        >
          {label}
        </button>
      ))}
    </fieldset>
  );
}
