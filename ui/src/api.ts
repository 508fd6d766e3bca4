// The server's JSON API. Addresses are relative to the page's <base>, so any path prefix works.
import type { components, paths } from "./schema";

export type Schema = components["schemas"];
export type Me = Schema["Me"];
export type Lacking = Schema["Lacking"];
export type Pod = Schema["PodDetail"];
export type Pause = Schema["PauseView"];
export type Workflow = Schema["WorkflowDetail"];
export type WorkflowNode = Schema["NodeView"];
export type Run = Schema["RunView"];
export type RunSpec =
  paths["/namespaces/{namespace}/debugruns"]["post"]["requestBody"]["content"]["application/json"];

export class ApiError extends Error {
  constructor(
    message: string,
    readonly code: number,
  ) {
    super(message);
  }

  /** Whether the same call may work in a moment. */
  get isPassing(): boolean {
    return this.code === 0 || this.code === 429 || this.code >= 500;
  }
}

/** Fired on the window when the server no longer knows the user. */
export const LOGIN_ENDED = "stepshell:login-ended";

// Longer than the server waits for the operator, so that its own explanation arrives first.
const DEADLINE_MS = 90_000;
const CHANGE = { "X-Stepshell": "1" };

/** The address of something in a namespace. */
export function route(namespace: string, ...segments: string[]): string {
  return `api/v1/namespaces/${[namespace, ...segments].map(encodeURIComponent).join("/")}`;
}

export function get<T>(address: string): Promise<T> {
  return call(address, {});
}

export function post<T>(address: string, body: unknown): Promise<T> {
  const headers = { ...CHANGE, "Content-Type": "application/json" };
  return call(address, { method: "POST", headers, body: JSON.stringify(body) });
}

export function remove(address: string): Promise<unknown> {
  return call(address, { method: "DELETE", headers: CHANGE });
}

/** It takes as long as it takes: the server ends one that stalls. */
export function upload(address: string, file: File): Promise<unknown> {
  const headers = { ...CHANGE, "Content-Type": "application/octet-stream" };
  return call(address, { method: "PUT", headers, body: file, signal: null });
}

/** Nothing is saved unless all of it has come. A browser keeps a large blob on disk. */
export async function download(address: string): Promise<void> {
  const response = await send(address, { signal: null });
  const content = await response.blob().catch(() => {
    throw new ApiError("The copy was cut short, so nothing was saved. Try again.", 0);
  });
  const [, name = "download"] =
    /filename\*=UTF-8''(.+)/.exec(response.headers.get("Content-Disposition") ?? "") ?? [];
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: decodeURIComponent(name) }).click();
  setTimeout(() => URL.revokeObjectURL(href), DEADLINE_MS);
}

export async function logOut(): Promise<void> {
  await post("auth/logout", {});
  location.assign("auth/logged-out");
}

export function release(
  namespace: string,
  pod: string,
  { container, stage }: Pause,
): Promise<unknown> {
  return post(route(namespace, "pods", pod, "release"), { container, stage });
}

async function call<T>(address: string, init: RequestInit): Promise<T> {
  return (await send(address, init)).json().catch(() => {
    throw new ApiError("The answer was cut short, or did not come from stepshell.", 0);
  });
}

async function send(address: string, init: RequestInit): Promise<Response> {
  const response = await fetch(address, {
    signal: AbortSignal.timeout(DEADLINE_MS),
    ...init,
  }).catch(() => {
    throw new ApiError("Cannot reach the stepshell server. Check your connection.", 0);
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event(LOGIN_ENDED));
  const body: Schema["HttpError"] | undefined = await response.json().catch(() => undefined);
  throw new ApiError(
    body?.error ?? `Something in front of stepshell answered ${response.status}.`,
    response.status,
  );
}
