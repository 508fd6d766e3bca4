import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { type Pause, release } from "./api";
import { useAction } from "./hooks";

export function Notice(props: { kind: "error" | "warning" | "info"; children: ComponentChildren }): VNode | null {
  if (!props.children) return null;
  return (
    <div class={`notice ${props.kind}`} role={props.kind === "error" ? "alert" : "status"}>
      {props.children}
    </div>
  );
}

export function Warnings({ messages }: { messages: string[] }): VNode {
  return (
    <>
      {messages.map((message) => (
        <Notice key={message} kind="warning">
          {message}
        </Notice>
      ))}
    </>
  );
}

export function Phase({ phase }: { phase: string }): VNode {
  return (
    <span class="phase" data-phase={phase}>
      {phase || "Pending"}
    </span>
  );
}

export function Age({ since }: { since: string | null }): VNode | null {
  if (!since) return null;
  const seconds = Math.max(0, (Date.now() - Date.parse(since)) / 1000);
  const units = [
    [86400, "d"],
    [3600, "h"],
    [60, "m"],
  ] as const;
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [1, "s"];
  return <time dateTime={since} title={since}>{`${Math.floor(seconds / size)}${unit}`}</time>;
}

export function describePause(pause: Pause): string {
  if (pause.stage === "Before") return `${pause.container} waits to start`;
  return pause.exitCode === null
    ? `${pause.container} has ended`
    : `${pause.container} exited with code ${pause.exitCode}`;
}

/** Give it a key per pause: it stays spent until the pause that it released has gone. */
export function ReleaseButton(props: { namespace: string; pod: string; pause: Pause; label: string }): VNode {
  const action = useAction();
  const [isReleased, setReleased] = useState(false);
  const send = (): void =>
    action.run(() => release(props.namespace, props.pod, props.pause).then(() => setReleased(true)));
  return (
    <>
      <button type="button" disabled={action.isBusy || isReleased} onClick={send}>
        {isReleased ? "Released" : action.isBusy ? "Releasing…" : props.label}
      </button>
      <Notice kind="error">{action.error}</Notice>
    </>
  );
}
