// The API server, with this checkout's CRDs and policy, takes whole each object that a release stored.
import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { call, manifest } from "./support/kube";
import { releases } from "./support/releases";
import { test } from "./support/space";

// Without it, the API server would drop an unknown field with no more than a warning.
const STRICT = "fieldValidation=Strict";

for (const { version, folder } of releases()) {
  test(`the objects that ${version} stored are accepted, with their statuses`, async ({
    space,
  }) => {
    const impersonate = { apiGroups: [""], resources: ["serviceaccounts"], verbs: ["impersonate"] };
    await space.grant("alice", (rules) => [...rules, impersonate]);
    const documents = parseAllDocuments(readFileSync(`${folder}/objects.yaml`, "utf8"));
    expect(documents).not.toHaveLength(0);

    for (const document of documents) {
      const { apiVersion, kind, metadata, spec, status } = document.toJS();
      const object = manifest(kind, metadata.name, { apiVersion, spec });
      const requester = { as: spec.requester.user, groups: spec.requester.groups };
      const created = await call("POST", `${space.path(kind)}?${STRICT}`, object, requester);
      expect(created.spec).toEqual(spec);

      // A dry run, so that the operator never acts on a status that it did not write.
      const statusPath = `${space.path(kind, metadata.name)}/status?dryRun=All&${STRICT}`;
      const patched = await call("PATCH", statusPath, [
        { op: "add", path: "/status", value: status },
      ]);
      expect(patched.status).toEqual(status);
    }
  });
}
