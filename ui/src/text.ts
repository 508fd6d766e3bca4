// Turning the cluster's values into words.
import type { Pause } from "./api/types";

// Unicode's control and format characters, but for the line break and the tab.
const HIDDEN_CHARACTER = /(?![\n\t])[\p{Cc}\p{Cf}]/gu;
const NEEDS_NO_QUOTES = /^[\w@%+=:,./-]+$/;
const RBAC_REFUSAL =
  /cannot (?<verb>\w+) resource "(?<resource>[^"]+)" in API group "(?<group>[^"]*)"/;

/** Spells out the characters that would be invisible, or would reorder what is around them. */
export function asText(text: string): string {
  return text.replace(HIDDEN_CHARACTER, escapeCharacter);
}

function escapeCharacter(character: string): string {
  const codePoint = character.codePointAt(0) ?? 0;
  const hex = codePoint.toString(16);
  if (codePoint <= 0xff) return `\\x${hex.padStart(2, "0")}`;
  return `\\u{${hex}}`;
}

/** Joins a command's words as they would be typed into a shell. */
export function commandLine(words: string[]): string {
  return words.map(quoteForShell).join(" ");
}

function quoteForShell(word: string): string {
  if (NEEDS_NO_QUOTES.test(word)) return word;
  const escaped = word.replaceAll("'", "'\\''");
  return `'${escaped}'`;
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  const days = Math.floor(hours / 24);
  if (days >= 2) return `${days}d`;
  if (hours > 0) return `${hours}h ${minutes % 60}m`;
  if (minutes > 0) return `${minutes}m`;
  return `${seconds}s`;
}

export function describePause({ container, stage, exitCode, cause }: Pause): string {
  if (stage === "Before") return `${container} waits to start`;
  if (cause === "MissingOutput") return `${container} ended without a required output`;
  if (cause === "Deadline") {
    const state = exitCode === null ? "is still running" : `exited with code ${exitCode}`;
    return `${container} ${state} past its original deadline`;
  }
  if (exitCode === null) return `${container} has ended`;
  return `${container} exited with code ${exitCode}`;
}

/** Writes the RBAC rule that would have allowed a call, given the API server's refusal of it. */
export function missingRule(refusal: string): string | undefined {
  const refused = RBAC_REFUSAL.exec(refusal)?.groups;
  if (!refused) return undefined;
  return [
    `- apiGroups: ["${refused.group}"]`,
    `  resources: ["${refused.resource}"]`,
    `  verbs: ["${refused.verb}"]`,
  ].join("\n");
}
