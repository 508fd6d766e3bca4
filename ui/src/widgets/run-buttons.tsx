// The actions on a debug run that several pages offer.
import type { VNode } from "preact";
import { deleteRun, releasePause } from "../api/actions";
import type { Pause, PodName, Run } from "../api/types";
import { isPendingOrRunning } from "../phases";
import { ActionButton } from "./action-button";

export function pauseKey({ container, stage }: Pause): string {
  return `${container} ${stage}`;
}

interface ReleaseButtonProps {
  label: string;
  pod: PodName;
  pause: Pause;
  lacking: string[];
}

/** Releases one pause, once. Key it by `pauseKey`, so that the next pause gets a fresh button. */
export function ReleaseButton({ label, pod, pause, lacking }: ReleaseButtonProps): VNode {
  return (
    <ActionButton
      label={label}
      busyLabel="Releasing…"
      doneLabel="Released"
      lacking={lacking}
      act={() => releasePause(pod, pause)}
    />
  );
}

interface StopButtonProps {
  namespace: string;
  run: Run;
  lacking: string[];
  onStopped?(): void;
}

/** Deletes a debug run. While the run is live, the button calls that stopping it. */
export function StopButton({ namespace, run, lacking, onStopped }: StopButtonProps): VNode {
  const isLive = isPendingOrRunning(run.phase) || run.phase === "Paused";
  const consequences = [`This deletes the debug run ${run.name}, its workflow and its pods.`];
  if (isLive) consequences.push("Exit handlers will not run.");
  consequences.push("The original workflow stays as it is.");

  async function stop(): Promise<void> {
    await deleteRun(namespace, run.name);
    onStopped?.();
  }

  return (
    <ActionButton
      label={isLive ? "Stop" : "Delete"}
      busyLabel={isLive ? "Stopping…" : "Deleting…"}
      doneLabel={isLive ? "Stopped" : "Deleted"}
      confirmation={consequences.join(" ")}
      lacking={lacking}
      act={stop}
    />
  );
}
