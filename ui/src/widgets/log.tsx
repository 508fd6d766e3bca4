import type { VNode } from "preact";
import { route, type Schema } from "../api";
import { useRoute } from "../hooks";
import { withQuery } from "../links";
import { asText } from "../text";
import { Loading, Problem } from "./states";

const REFRESH_MS = 3000;

interface LogProps {
  pod: { namespace: string; name: string; phase: string };
  container: string;
  /** Shows nothing unless there are lines to show. */
  isOptional?: boolean;
}

export function Log({ pod, container, isOptional }: LogProps): VNode | null {
  const { data, error } = useRoute<Schema["Log"]>(
    withQuery(route(pod.namespace, "pods", pod.name, "log"), { container, own: "true" }),
    {
      after: () => (pod.phase === "Running" || pod.phase === "Pending" ? REFRESH_MS : undefined),
    },
  );
  if (isOptional && !data?.text) return null;
  if (!data) return error ? <Problem error={error} /> : <Loading />;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <section class="log" aria-label={`Last lines of ${container} in ${pod.name}`} tabIndex={0}>
      <pre>{asText(data.text) || "It has printed nothing."}</pre>
    </section>
  );
}
