import type { VNode } from "preact";
import { logQuery } from "../api/queries";
import type { Pod } from "../api/types";
import { useQuery } from "../hooks/use-query";
import { isPendingOrRunning } from "../phases";
import { asText } from "../text";
import { Loading, Problem } from "./notices";

const REFRESH_MS = 3000;

interface LogProps {
  pod: Pick<Pod, "namespace" | "name" | "phase">;
  container: string;
  /** Shows nothing, not even an error, unless there are lines to show. */
  isOptional?: boolean;
}

/** Shows the last lines of a container's log, and follows them until the pod ends. */
export function Log({ pod, container, isOptional }: LogProps): VNode | null {
  const { data: log, error } = useQuery(logQuery(pod, container), {
    afterAnswer: () => (isPendingOrRunning(pod.phase) ? REFRESH_MS : undefined),
  });
  if (isOptional && !log?.text) return null;
  if (!log) return error ? <Problem error={error} /> : <Loading />;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section class="log" aria-label={`Last lines of ${container} in ${pod.name}`} tabIndex={0}>
      <pre>{asText(log.text) || "It has printed nothing."}</pre>
    </section>
  );
}
