// Small values.
import type { ComponentChildren, VNode } from "preact";
import { useNow } from "../hooks";
import { homeLink } from "../links";
import { duration } from "../text";

export function Phase({ phase }: { phase: string }): VNode {
  return (
    <span class="phase" data-phase={phase}>
      {phase}
    </span>
  );
}

export function Age({ since }: { since: string | null }): VNode | null {
  const now = useNow();
  return since ? <time title={since}>{duration(now - Date.parse(since))}</time> : null;
}

export function TimeLeft({ until }: { until: string }): VNode {
  return <time title={`Until ${until}`}>{duration(Date.parse(until) - useNow())} left</time>;
}

export function Title(props: {
  namespace: string;
  name: string;
  phase?: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="bar">
      <h1>
        <a href={homeLink(props.namespace)}>{props.namespace}</a> <span class="quiet">/</span>{" "}
        {props.name} {props.phase && <Phase phase={props.phase} />}
      </h1>
      {props.children}
    </div>
  );
}

/** One entry of a description list. */
export function Fact({
  name,
  children,
}: {
  name: string;
  children: ComponentChildren;
}): VNode | null {
  if (!children) return null;
  return (
    <>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </>
  );
}
