import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    globalSetup: "tests/support/setup.ts",
    reporters: "verbose",
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // One file at a time, and a few tests within it: the cluster shares this machine's cores.
    fileParallelism: false,
    maxConcurrency: 4,
    projects: [
      { extends: true, test: { name: "shared", include: ["tests/*.test.ts"], sequence: { concurrent: true } } },
      // These stop, break or reinstall stepshell, so nothing runs beside them.
      { extends: true, test: { name: "alone", include: ["tests/disruptive/*.test.ts"], sequence: { groupOrder: 1 } } },
    ],
  },
});
