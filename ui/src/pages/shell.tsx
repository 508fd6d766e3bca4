import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Me, type Pod, path, post } from "../api";
import { useAction, useRoute } from "../hooks";
import type { Ending, Status } from "../terminal/connection";
import { TerminalView } from "../terminal/view";
import { describePause, Notice, Phase, ReleaseButton, Warnings } from "../widgets";

export function ShellPage({ me, namespace, name }: { me: Me; namespace: string; name: string }): VNode {
  const route = path("namespaces", namespace, "pods", name);
  const { data: pod, error } = useRoute<Pod>(route, ({ phase }) => phase === "Pending" || phase === "Running");
  const query = new URLSearchParams(location.search);
  const [picked, setPicked] = useState(query.get("container"));
  // A link from any site can carry a command, so it runs only after a click, and only once.
  const [command, setCommand] = useState({ text: query.get("cmd") ?? "", isApproved: !query.get("cmd") });
  const [attempt, setAttempt] = useState(0);
  const [status, setStatus] = useState<Status>();
  const [ending, setEnding] = useState<Ending>();
  const [debugNote, setDebugNote] = useState<string>();
  const attach = useAction();

  const workflow = pod?.workflow ?? query.get("workflow");
  const backLink = me.capabilities.argo && workflow && (
    <a href={path("wf", namespace, workflow)}>Workflow {workflow}</a>
  );
  if (!pod) {
    return error ? (
      <Notice kind="error">
        {error.message} {backLink}
      </Notice>
    ) : (
      <p class="quiet">Loading…</p>
    );
  }

  const container = picked || pod.defaultContainer;
  const containers = [...pod.containers, ...pod.initContainers, ...pod.ephemeralContainers];
  const current = containers.find((candidate) => candidate.name === container);

  function open(next: string): void {
    query.set("container", next);
    query.delete("cmd");
    query.delete("session");
    history.replaceState(null, "", `${location.pathname}?${query}`);
    setCommand({ text: "", isApproved: true });
    setPicked(next);
    setEnding(undefined);
    setDebugNote(undefined);
    setAttempt(attempt + 1);
  }

  async function attachDebugContainer(): Promise<void> {
    const attached = await post<{ container: string; message: string }>(`${route}/debug`, {
      target: current?.target ?? container,
    });
    open(attached.container);
    setDebugNote(attached.message);
  }

  const hasNoShell = ending?.reason === "NoShell";
  return (
    <>
      <div class="bar">
        <h1>
          {namespace} / {name} <Phase phase={pod.pauses.length > 0 ? "Paused" : pod.phase} />
        </h1>
        {backLink}
      </div>
      <div class="bar">
        <label>
          Container
          <select value={container} onChange={(event) => open(event.currentTarget.value)}>
            {!current && <option>{container}</option>}
            {containers.map(({ name, state }) => (
              <option key={name} value={name}>
                {state === "running" ? name : `${name} (${state})`}
              </option>
            ))}
          </select>
        </label>
        <span class="quiet fill">
          {[current?.image, pod.nodeName && `on ${pod.nodeName}`].filter(Boolean).join(" ")}
        </span>
        <button
          type="button"
          class={hasNoShell ? "primary" : ""}
          disabled={attach.isBusy || pod.phase !== "Running"}
          onClick={() => attach.run(attachDebugContainer)}
        >
          {attach.isBusy ? "Attaching…" : "Attach debug container"}
        </button>
        {me.capabilities.argo &&
          pod.pauses.map((pause) => (
            <span key={pause.container + pause.stage} class="pause">
              {describePause(pause)}{" "}
              <ReleaseButton namespace={namespace} pod={name} pause={pause} label="Release pause" />
            </span>
          ))}
      </div>
      <Notice kind="error">{attach.error ?? error?.message}</Notice>
      <Warnings messages={pod.warnings} />
      <Notice kind="warning">{!ending && status === "reconnecting" && "Reconnecting…"}</Notice>
      <Notice kind="info">{!ending && debugNote}</Notice>
      {ending && (
        <Notice kind={ending.error && !hasNoShell ? "error" : "info"}>
          {hasNoShell
            ? "This image has no shell. Attach a debug container to get one beside it."
            : ending.error || `The shell exited with code ${ending.code}.`}{" "}
          {!hasNoShell && current?.state === "running" && (
            <button type="button" onClick={() => open(container)}>
              New shell
            </button>
          )}
        </Notice>
      )}
      {command.isApproved ? (
        <TerminalView
          key={attempt}
          target={{
            ns: namespace,
            pod: name,
            container,
            cmd: command.text,
            session: query.get("session") ?? undefined,
          }}
          events={{
            end: setEnding,
            status: setStatus,
            ready: ({ session }) =>
              history.replaceState(null, "", `${location.pathname}?${new URLSearchParams({ container, session })}`),
          }}
        />
      ) : (
        <section class="panel">
          <h2>This link wants to run a command as {me.user}</h2>
          <pre>{command.text}</pre>
          <button type="button" class="primary" onClick={() => setCommand({ ...command, isApproved: true })}>
            Run it
          </button>{" "}
          <button type="button" onClick={() => open(container)}>
            Open a shell instead
          </button>
        </section>
      )}
    </>
  );
}
