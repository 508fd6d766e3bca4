// The actions on a debug run that several pages offer.
import type { VNode } from "preact";
import { type Pause, type Run, release, remove, route } from "../api";
import { ActionButton } from "./buttons";

interface Place {
  namespace: string;
  lacking: string[] | undefined;
}

export function pauseKey({ container, stage }: Pause): string {
  return `${container} ${stage}`;
}

/** Give it its `pauseKey`: it stays spent until the pause that it released has gone. */
export function ReleaseButton(props: Place & { pod: string; pause: Pause; label: string }): VNode {
  const { namespace, pod, pause, label, lacking } = props;
  return (
    <ActionButton
      label={label}
      busyLabel="Releasing…"
      doneLabel="Released"
      lacking={lacking}
      act={() => release(namespace, pod, pause)}
    />
  );
}

export function StopButton({
  namespace,
  run,
  lacking,
  stopped,
}: Place & { run: Run; stopped?(): void }): VNode {
  const isLive = ["Pending", "Running", "Paused"].includes(run.phase);
  const handlers = isLive ? " Exit handlers will not run." : "";
  return (
    <ActionButton
      label={isLive ? "Stop" : "Delete"}
      busyLabel={isLive ? "Stopping…" : "Deleting…"}
      doneLabel={isLive ? "Stopped" : "Deleted"}
      confirmation={`This deletes the debug run ${run.name}, its workflow and its pods.${handlers} The original workflow stays as it is.`}
      lacking={lacking}
      act={() => remove(route(namespace, "debugruns", run.name)).then(stopped)}
    />
  );
}
