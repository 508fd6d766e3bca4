// The API server's own audit log.
import { createReadStream, statSync } from "node:fs";
import { createInterface } from "node:readline";
import { AUDIT_LOG } from "./settings";

export function auditPosition() {
  return statSync(AUDIT_LOG).size;
}

/** The calls whose lines hold `text`, each once. */
export async function auditedCalls(text, start = 0) {
  const calls = new Map();
  for await (const line of createInterface({ input: createReadStream(AUDIT_LOG, { start }) })) {
    // The first and the last line may be partial.
    if (!line.includes(text) || !line.startsWith('{"kind":"Event"') || !/}}$|Z"}$/.test(line)) continue;
    const { auditID, verb, user, impersonatedUser, objectRef = {}, responseStatus, requestURI } = JSON.parse(line);
    calls.set(auditID, {
      verb,
      uri: requestURI,
      resource: [objectRef.resource, objectRef.subresource].filter(Boolean).join("/"),
      group: objectRef.apiGroup ?? "",
      account: user.username,
      as: impersonatedUser?.username,
      groups: impersonatedUser?.groups,
      tags: impersonatedUser?.extra?.["stepshell.io/request"],
      code: responseStatus?.code,
    });
  }
  return [...calls.values()];
}
