// Turning the cluster's values into words.
import type { Pause } from "./api";

/** Shows the characters that would be invisible, or would reorder what is around them. */
export function asText(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16).padStart(2, "0");
    return code.length === 2 ? `\\x${code}` : `\\u{${code}}`;
  });
}

/** As it would be typed into a shell. */
export function commandLine(words: string[]): string {
  return words
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours >= 48) return `${Math.floor(hours / 24)}d`;
  if (hours > 0) return `${hours}h ${minutes % 60}m`;
  return minutes > 0 ? `${minutes}m` : `${seconds}s`;
}

export function describePause({ container, stage, exitCode }: Pause): string {
  if (stage === "Before") return `${container} waits to start`;
  return exitCode === null ? `${container} has ended` : `${container} exited with code ${exitCode}`;
}

/** The RBAC rule whose absence the API server's refusal describes. */
export function missingRule(refusal: string): string | undefined {
  const [, verb, resource, group] =
    /cannot (\w+) resource "([^"]+)" in API group "([^"]*)"/.exec(refusal) ?? [];
  return verb && `- apiGroups: ["${group}"]\n  resources: ["${resource}"]\n  verbs: ["${verb}"]`;
}
