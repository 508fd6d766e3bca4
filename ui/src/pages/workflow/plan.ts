// A plan is what the user has chosen in the re-run form. `spec.ts` turns it into a DebugRun.
import type { Parameter, RunSpec, Schema, WorkflowNode } from "../../api/types";
import { hasFailed } from "../../phases";

export type When = Schema["When"];
export type Template = Schema["TemplateSelector"];

export interface PlannedBreakpoint {
  when: When;
  /** Undefined for every step. */
  template?: Template;
}

/** The values that the user has typed, by name. A field that was left alone is absent. */
export type Edits = Record<string, string>;

export type RunOptions = Pick<
  RunSpec,
  "agent" | "templateSource" | "outputs" | "exitHandlers" | "lifetimeSeconds"
>;

export interface Plan {
  /** The one step to run, or undefined for the whole workflow. */
  node?: WorkflowNode;
  breakpoints: PlannedBreakpoint[];
  parameters: Edits;
  options: RunOptions;
  // The rest changes `node`, and counts only with it.
  inputs: Edits;
  image: string;
  /** Lines of NAME=value. */
  env: string;
  limits: Edits;
}

/** The props of a component that edits the plan. */
export interface PlanProps {
  plan: Plan;
  setPlan(plan: Plan): void;
}

export const NEW_PLAN: Plan = {
  breakpoints: [{ when: "OnFailure" }],
  parameters: {},
  options: {},
  inputs: {},
  image: "",
  env: "",
  limits: {},
};

/** In place of a list of templates, this stands for every step. */
export const EVERY_STEP: Template[] = [];

/** Plans to run one step alone, and to stop where it can be looked at. */
export function planToDebug(node: WorkflowNode): Plan {
  return { ...NEW_PLAN, node, breakpoints: [{ when: whereToStop(node) }] };
}

function whereToStop(node: WorkflowNode): When {
  // With cgroup v2, running out of memory ends the whole container, and a pause with it.
  if (node.killedForMemory) return "Before";
  // A step that did not fail would never stop on failure.
  return hasFailed(node.phase) ? "OnFailure" : "After";
}

export function templateLabel({ name, templateRef }: Template): string {
  if (!templateRef) return name;
  if (templateRef.clusterScope) return `${name} (cluster ${templateRef.name})`;
  return `${name} (${templateRef.name})`;
}

/** Finds the templates that have the name of the one that a node ran. */
export function templatesOf(node: WorkflowNode, all: Template[]): Template[] {
  // An inline template goes by its step's name, without a loop's or a retry's "(…)".
  const stepName = node.displayName.replace(/\(.*$/s, "");
  const name = node.templateName || stepName;
  return all.filter((template) => template.name === name);
}

function matches(breakpoint: PlannedBreakpoint, when: When, templates: Template[]): boolean {
  if (breakpoint.when !== when) return false;
  if (!breakpoint.template) return templates.length === 0;
  const label = templateLabel(breakpoint.template);
  return templates.some((template) => templateLabel(template) === label);
}

export function hasBreakpoint(plan: Plan, when: When, templates: Template[]): boolean {
  return plan.breakpoints.some((breakpoint) => matches(breakpoint, when, templates));
}

export function toggleBreakpoint(plan: Plan, when: When, templates: Template[]): Plan {
  if (hasBreakpoint(plan, when, templates)) {
    const others = plan.breakpoints.filter((breakpoint) => !matches(breakpoint, when, templates));
    return { ...plan, breakpoints: others };
  }
  const added =
    templates.length === 0 ? [{ when }] : templates.map((template) => ({ when, template }));
  return { ...plan, breakpoints: [...plan.breakpoints, ...added] };
}

/** Gives what the user has typed for a parameter, or else its original value. */
export function editedValue({ name, value }: Parameter, edits: Edits): string {
  // A parameter may be called "constructor", which every object inherits.
  if (!Object.hasOwn(edits, name)) return value;
  return edits[name] ?? value;
}
