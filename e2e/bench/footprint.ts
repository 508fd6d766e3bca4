// What an installation costs before anyone uses it.
import { readdirSync, statSync } from "node:fs";
import { test } from "vitest";
import { podsOf } from "../tests/support/install";
import { usageOf } from "../tests/support/node";
import { DIST } from "../tests/support/settings";
import { atMost, record } from "./figures";

test("footprint", async () => {
  for (const [half, name] of [
    ["frontend-server", "Web server"],
    ["operator", "Operator"],
  ]) {
    const [pod] = await podsOf(half);
    record(`${name} at rest`, "MiB", { ours: (await usageOf(pod)).mebibytes }, atMost(25));
  }
  for (const file of readdirSync(DIST).filter((name) => name.endsWith(".oci.tar"))) {
    record(
      `Image ${file.replace(/-\d.*/, "")}, compressed`,
      "MB",
      { ours: statSync(`${DIST}/${file}`).size / 1e6 },
      atMost(20),
    );
  }
});
