import { defineConfig } from "vitest/config";

const common = { testTimeout: 180_000, hookTimeout: 180_000 };

export default defineConfig({
  test: {
    globalSetup: "tests/support/setup.ts",
    reporters: "verbose",
    silent: "passed-only",
    projects: [
      // Tests mostly wait for pods, and the cluster shares this machine's cores.
      { test: { ...common, name: "shared", include: ["tests/*.test.ts"], maxWorkers: 4, sequence: { groupOrder: 1 } } },
      // These stop, break or reinstall stepshell, so nothing runs beside them.
      {
        test: {
          ...common,
          name: "alone",
          include: ["tests/disruptive/*.test.ts"],
          maxWorkers: 1,
          sequence: { groupOrder: 2 },
        },
      },
    ],
  },
});
