import type { VNode } from "preact";
import { type Pod, route, type Schema } from "../../api";
import { useRoute } from "../../hooks";
import { withQuery } from "../../links";
import { asText } from "../../text";
import { Loading, Problem } from "../../widgets/states";

const REFRESH_MS = 3000;

export function Log({ pod, container }: { pod: Pod; container: string }): VNode {
  const { data, error } = useRoute<Schema["Log"]>(
    withQuery(route(pod.namespace, "pods", pod.name, "log"), { container }),
    {
      after: () => (pod.phase === "Running" || pod.phase === "Pending" ? REFRESH_MS : undefined),
    },
  );
  if (!data) return error ? <Problem error={error} /> : <Loading />;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <section class="log" aria-label={`Last lines of ${container}`} tabIndex={0}>
      <pre>{asText(data.text.replaceAll("\r\n", "\n")) || "It has printed nothing."}</pre>
    </section>
  );
}
