// The audit logs: the API server's, and stepshell's own.
import { createReadStream, statSync } from "node:fs";
import { createInterface } from "node:readline";
import { podsOf } from "./install";
import { call, pathOf } from "./kube";
import { AUDIT_LOG } from "./settings";

export function auditPosition() {
  return statSync(AUDIT_LOG).size;
}

/** The first line read and the last may be partial. */
function isWholeEvent(line) {
  return line.startsWith('{"kind":"Event"') && (line.endsWith("}}") || line.endsWith('Z"}'));
}

function callOf({ verb, user, impersonatedUser, objectRef = {}, responseStatus, requestURI }) {
  return {
    verb,
    uri: requestURI,
    resource: [objectRef.resource, objectRef.subresource].filter(Boolean).join("/"),
    group: objectRef.apiGroup ?? "",
    account: user.username,
    as: impersonatedUser?.username,
    groups: impersonatedUser?.groups,
    tags: impersonatedUser?.extra?.["stepshell.io/request"],
    code: responseStatus?.code,
  };
}

/** The calls whose lines hold `text`, each once. */
export async function auditedCalls(text, start = 0) {
  const calls = new Map();
  for await (const line of createInterface({ input: createReadStream(AUDIT_LOG, { start }) })) {
    if (line.includes(text) && isWholeEvent(line)) {
      const event = JSON.parse(line);
      calls.set(event.auditID, callOf(event));
    }
  }
  return [...calls.values()];
}

/** stepshell's own audit lines among a process's output. */
export function auditLines(text) {
  return text
    .split("\n")
    .filter((line) => line.includes('"msg":') && line.endsWith("}"))
    .map((line) => JSON.parse(line));
}

export async function auditLinesOf(half, namespace) {
  const logs = (await podsOf(half)).map(({ metadata }) =>
    call("GET", `${pathOf("Pod", "stepshell", metadata.name)}/log`),
  );
  return auditLines((await Promise.all(logs)).join("\n")).filter(
    (line) => line.namespace === namespace,
  );
}
