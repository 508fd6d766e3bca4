// The Kubernetes API, as the cluster's administrator or, with `as`, as someone else.
import { request } from "node:http";
import { inject } from "vitest";

const GROUPS = {
  "/apis/stepshell.io/v1alpha1": ["DebugRun", "ShellSession", "StepRelease"],
  "/apis/argoproj.io/v1alpha1": [
    "Workflow",
    "WorkflowTemplate",
    "ClusterWorkflowTemplate",
    "CronWorkflow",
  ],
  "/apis/rbac.authorization.k8s.io/v1": [
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
  ],
  "/apis/apps/v1": ["Deployment"],
  "/apis/coordination.k8s.io/v1": ["Lease"],
  "/apis/admissionregistration.k8s.io/v1": ["MutatingWebhookConfiguration"],
};

function prefixOf(kind) {
  return Object.keys(GROUPS).find((prefix) => GROUPS[prefix].includes(kind)) ?? "/api/v1";
}

export function pathOf(kind, namespace, name = "") {
  const scope = namespace ? `/namespaces/${namespace}` : "";
  return `${prefixOf(kind)}${scope}/${kind.toLowerCase()}s${name && `/${name}`}`;
}

export function manifest(kind, name, fields = {}) {
  return {
    apiVersion: prefixOf(kind).replace(/^\/apis?\//, ""),
    kind,
    metadata: { name },
    ...fields,
  };
}

/** Rejects with the API server's message, and its status as `code`. */
export function call(method, path, body = undefined, { as = undefined, groups = [] } = {}) {
  const patchType = Array.isArray(body)
    ? "application/json-patch+json"
    : "application/merge-patch+json";
  const headers = {
    "Content-Type": method === "PATCH" ? patchType : "application/json",
    ...(as && { "Impersonate-User": as, "Impersonate-Group": groups }),
  };
  return new Promise((resolve, reject) => {
    const outgoing = request(
      { socketPath: inject("apiSocket"), method, path, headers },
      async (response) => {
        const text = Buffer.concat(await response.toArray()).toString();
        const answer = response.headers["content-type"]?.includes("json") ? JSON.parse(text) : text;
        if (response.statusCode < 300) resolve(answer);
        else
          reject(Object.assign(new Error(answer.message ?? text), { code: response.statusCode }));
      },
    );
    outgoing.on("error", reject).end(JSON.stringify(body));
  });
}

export function condition(object, type) {
  return object.status?.conditions?.find((candidate) => candidate.type === type);
}
