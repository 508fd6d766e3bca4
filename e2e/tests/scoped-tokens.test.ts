// Acting as a user gives all of their rights, so the guard refuses a caller whose token has only some.
import { expect } from "vitest";
import { manifest } from "./support/kube";
import { test, unique } from "./support/space";

const SCOPE_EXTRAS = ["scopes.authorization.openshift.io", "authentication.kcp.io/scopes"];
const UNRELATED_EXTRA = "example.test/scopes";
const SPECS = {
  DebugRun: { workflowRef: { name: "w" } },
  ShellSession: { podRef: { name: "app" } },
  StepRelease: { podRef: { name: "app" } },
};

for (const [kind, spec] of Object.entries(SPECS)) {
  test(`a ${kind} is refused from a scoped token, and accepted with any other extra`, async ({
    space,
  }) => {
    function createWith(keys) {
      const object = manifest(kind, unique("request"), {
        spec: { requester: { user: "alice" }, ...spec },
      });
      const extras = Object.fromEntries(keys.map((key) => [key, "user:info"]));
      return space.create(object, { as: "alice", extras });
    }

    for (const extra of SCOPE_EXTRAS) {
      for (const keys of [[extra], [UNRELATED_EXTRA, extra]]) {
        await expect(createWith(keys), keys.join(" and ")).rejects.toMatchObject({
          code: 403,
          message: expect.stringContaining("a token narrowed by scopes cannot be a requester"),
        });
      }
    }
    expect(await space.list(kind)).toEqual([]);

    await createWith([UNRELATED_EXTRA]);
    expect(await space.list(kind)).toHaveLength(1);
  });
}
