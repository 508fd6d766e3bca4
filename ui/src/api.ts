// The server's JSON API. Addresses are relative to the page's <base>, so any path prefix works.

export interface Me {
  user: string;
  groups: string[];
  capabilities: { argo: boolean };
  argoUiUrl: string | null;
  expiresAt: string | null;
  warnings: string[];
}

export interface List<T> {
  items: T[];
  truncated: boolean;
}

export interface PodSummary {
  name: string;
  phase: string;
  createdAt: string | null;
  workflow: string | null;
}

export interface Container {
  name: string;
  image: string | null;
  state: "waiting" | "running" | "terminated";
  target?: string;
}

export interface Pause {
  container: string;
  stage: "Before" | "After";
  exitCode: number | null;
}

export interface Pod extends PodSummary {
  nodeName: string | null;
  defaultContainer: string;
  containers: Container[];
  initContainers: Container[];
  ephemeralContainers: Container[];
  pauses: Pause[];
  warnings: string[];
}

export interface WorkflowSummary {
  name: string;
  phase: string;
  message: string;
  progress: string;
  createdAt: string | null;
  debugOf: string | null;
}

export interface WorkflowNode {
  id: string;
  displayName: string;
  type: string;
  templateName: string;
  phase: string;
  message: string;
  podName: string | null;
  podExists: boolean;
  pauses: Pause[];
}

export interface TemplateSelector {
  name: string;
  templateRef?: { name: string; clusterScope?: boolean };
}

export interface Workflow extends WorkflowSummary {
  nodes: WorkflowNode[];
  templates: TemplateSelector[];
  warnings: string[];
}

export interface Warning {
  reason: string;
  message: string;
}

export class ApiError extends Error {
  constructor(
    message: string,
    readonly code: number,
  ) {
    super(message);
  }
}

/** Joins segments into a relative address, with each one kept as text. */
export function path(...segments: string[]): string {
  return segments.map(encodeURIComponent).join("/");
}

export function get<T>(route: string): Promise<T> {
  return call(`api/v1/${route}`, {});
}

export function post<T>(route: string, body: unknown): Promise<T> {
  const headers = { "Content-Type": "application/json", "X-Stepshell": "1" };
  return call(`api/v1/${route}`, { method: "POST", headers, body: JSON.stringify(body) });
}

export async function logOut(): Promise<void> {
  await call("auth/logout", { method: "POST", headers: { "X-Stepshell": "1" } });
  location.assign("auth/logged-out");
}

/** Fired on the window when the server no longer knows the user. */
export const LOGIN_ENDED = "stepshell:login-ended";

export function release(namespace: string, pod: string, pause: Pause): Promise<unknown> {
  return post(path("namespaces", namespace, "pods", pod, "release"), {
    container: pause.container,
    stage: pause.stage,
  });
}

// Longer than the server waits for the operator, so that its own explanation arrives first.
const DEADLINE_MS = 90_000;

async function call<T>(address: string, init: RequestInit): Promise<T> {
  const response = await fetch(address, { ...init, signal: AbortSignal.timeout(DEADLINE_MS) }).catch(() => {
    throw new ApiError("Cannot reach the stepshell server. Check your connection.", 0);
  });
  const body = await response.json().catch(() => undefined);
  if (response.status === 401) dispatchEvent(new Event(LOGIN_ENDED));
  if (!response.ok || body === undefined) {
    throw new ApiError(body?.error ?? `Something in front of stepshell answered ${response.status}.`, response.status);
  }
  return body;
}
