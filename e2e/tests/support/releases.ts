// The releases that tests/released holds fixtures of.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { RELEASED } from "./settings";

export function releases() {
  const found = [];
  for (const version of readdirSync(RELEASED)) {
    const folder = `${RELEASED}/${version}`;
    if (!existsSync(`${folder}/commit`)) continue;
    found.push({ version, folder, commit: readFileSync(`${folder}/commit`, "utf8").trim() });
  }
  return found;
}
