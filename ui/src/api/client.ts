// The typed client of the server's JSON API. Its paths, parameters and bodies come from the OpenAPI
// document, so a wrong one fails `tsc`.
// `queries.ts` reads through it, and `actions.ts` changes things.
import createClient, { createFinalURL, defaultPathSerializer } from "openapi-fetch";
import { queryString } from "../links";
import type { paths } from "../schema";
import { ApiError, announceLoginEnded, NO_ANSWER, UNAUTHORIZED } from "./error";
import type { Schema } from "./types";

// Longer than the server waits for the operator, so that its own explanation arrives first.
const DEADLINE_MS = 90_000;

// Relative to the page's <base>, so that any path prefix works.
const baseUrl = new URL("api/v1", document.baseURI).href;

export const client = createClient<paths>({
  baseUrl,
  querySerializer: queryString,
  fetch: sendWithDeadline,
});

/**
 * The client for copying files.
 * A copy takes as long as it takes: the server ends one that stalls.
 */
export const fileClient = createClient<paths>({
  baseUrl,
  querySerializer: queryString,
  fetch: send,
});

/** Waits for the JSON that a call answers with. Every failure is thrown as an `ApiError`. */
export async function answerOf<Data>(call: Promise<{ data?: Data }>): Promise<Data> {
  try {
    const { data } = await call;
    if (data !== undefined) return data;
  } catch (error) {
    if (error instanceof ApiError) throw error;
  }
  // The body was empty, unfinished or not JSON.
  throw new ApiError("The answer was cut short, or did not come from stepshell.", NO_ANSWER);
}

/** Builds the address of a path for an `EventSource`, which makes its own request. */
export function addressOf<Path extends keyof paths>(
  path: Path,
  params: NonNullable<paths[Path]["get"]>["parameters"],
): string {
  return createFinalURL(path, {
    baseUrl,
    params,
    querySerializer: queryString,
    pathSerializer: defaultPathSerializer,
  });
}

export function sendWithDeadline(request: Request): Promise<Response> {
  return send(new Request(request, { signal: AbortSignal.timeout(DEADLINE_MS) }));
}

/** Sends a request, and throws an `ApiError` unless it succeeds. */
async function send(request: Request): Promise<Response> {
  // The server refuses a change without this header, which another site's page cannot set.
  if (request.method !== "GET") request.headers.set("X-Stepshell", "1");

  let response: Response;
  try {
    response = await fetch(request);
  } catch {
    throw new ApiError("Cannot reach the stepshell server. Check your connection.", NO_ANSWER);
  }
  if (response.ok) return response;
  if (response.status === UNAUTHORIZED) announceLoginEnded();
  throw await errorOf(response);
}

async function errorOf(response: Response): Promise<ApiError> {
  const body: Schema["HttpError"] | undefined = await response.json().catch(() => undefined);
  const message = body?.error ?? `Something in front of stepshell answered ${response.status}.`;
  return new ApiError(message, response.status);
}
