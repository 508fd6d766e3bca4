// What the user has chosen for a re-run, and the DebugRun that it comes to.
import type { RunSpec, Schema, Workflow, WorkflowNode } from "../../api";

export type When = Schema["When"];
export type Template = Schema["TemplateSelector"];

export interface Plan {
  /** The one step to run. */
  node?: WorkflowNode;
  /** With no template, every step. */
  stops: { when: When; template?: Template }[];
  /** Only what has been typed. */
  parameters: Record<string, string>;
  inputs: Record<string, string>;
  image: string;
  /** Lines of NAME=value. */
  env: string;
  limits: Record<string, string>;
  options: Pick<
    RunSpec,
    "agent" | "templateSource" | "outputs" | "exitHandlers" | "lifetimeSeconds"
  >;
}

export interface Planning {
  plan: Plan;
  setPlan(plan: Plan): void;
}

export const NEW_PLAN: Plan = {
  stops: [{ when: "OnFailure" }],
  parameters: {},
  inputs: {},
  image: "",
  env: "",
  limits: {},
  options: {},
};

export function templateLabel({ name, templateRef }: Template): string {
  return templateRef
    ? `${name} (${templateRef.clusterScope ? "cluster " : ""}${templateRef.name})`
    : name;
}

/** An inline template goes by its step's name. */
export function templatesOf(node: WorkflowNode, all: Template[]): Template[] {
  const name = node.templateName || node.displayName.replace(/\(.*$/s, "");
  return all.filter((template) => template.name === name);
}

function isAbout({ template }: Plan["stops"][number], templates: Template[]): boolean {
  return template
    ? templates.map(templateLabel).includes(templateLabel(template))
    : templates.length === 0;
}

export function isSet(plan: Plan, when: When, templates: Template[]): boolean {
  return plan.stops.some((stop) => stop.when === when && isAbout(stop, templates));
}

export function toggled(plan: Plan, when: When, templates: Template[]): Plan {
  const others = plan.stops.filter((stop) => stop.when !== when || !isAbout(stop, templates));
  const added =
    templates.length > 0 ? templates.map((template) => ({ when, template })) : [{ when }];
  return { ...plan, stops: isSet(plan, when, templates) ? others : [...others, ...added] };
}

/** A step that did not fail would never stop on failure. */
export function planToDebug(node: WorkflowNode): Plan {
  const hasFailed = node.phase === "Failed" || node.phase === "Error";
  return { ...NEW_PLAN, node, stops: [{ when: hasFailed ? "OnFailure" : "After" }] };
}

export function specOf(workflow: Pick<Workflow, "name" | "parameters">, plan: Plan): RunSpec {
  const breakpoints = [...new Set(plan.stops.map(({ when }) => when))].map((when) => {
    const templates = plan.stops
      .filter((stop) => stop.when === when)
      .map(({ template }) => template);
    return templates.every((template) => template !== undefined) ? { when, templates } : { when };
  });
  const overrides = plan.node && {
    image: plan.image.trim(),
    env: plan.env
      .split("\n")
      .filter((line) => line.trim())
      .map(variable),
    resources: compact({ limits: compact(plan.limits) }),
    inputs: changed(plan.node.inputs ?? [], plan.inputs),
  };
  return compact({
    workflowRef: { name: workflow.name },
    onlyNode: plan.node?.name,
    breakpoints,
    parameters: changed(workflow.parameters, plan.parameters),
    overrides: overrides && compact(overrides),
    ...plan.options,
  });
}

function variable(line: string): Schema["Variable"] {
  const [name = "", ...value] = line.split("=");
  return { name: name.trim(), value: value.join("=") };
}

export function typedOr(
  { name, value }: Schema["Parameter"],
  typed: Record<string, string>,
): string {
  return Object.hasOwn(typed, name) ? (typed[name] ?? value) : value;
}

function changed(
  originals: Schema["Parameter"][],
  typed: Record<string, string>,
): Schema["Parameter"][] {
  return originals.flatMap((old) =>
    typedOr(old, typed) === old.value ? [] : { ...old, value: typedOr(old, typed) },
  );
}

/** Leaves out the fields that say nothing. */
function compact<T extends object>(fields: T): T {
  const isEmpty = (value: unknown): boolean =>
    ["{}", "[]", '""', undefined].includes(JSON.stringify(value));
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))) as T;
}
