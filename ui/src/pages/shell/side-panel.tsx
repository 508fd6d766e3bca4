// What stands beside the terminal: the pauses, the step, the log, the pod, its files and the keys.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Lacking, Pod } from "../../api/types";
import { isFinal } from "../../phases";
import { asText } from "../../text";
import { Age, Fact } from "../../widgets/facts";
import { Log } from "../../widgets/log";
import { MissingRights, Warnings } from "../../widgets/notices";
import { Files } from "./files";
import { Pauses, StepFacts } from "./step";
import type { TerminalTabs } from "./tabs";

interface SidePanelProps {
  pod: Pod;
  /** The container of the tab in front. */
  activeContainer: string;
  tabs: TerminalTabs;
  lacking: Lacking;
}

export function SidePanel({ pod, activeContainer, tabs, lacking }: SidePanelProps): VNode {
  const container = containerOfInterest(pod, activeContainer);
  const step = pod.steps.find((step) => step.container === container);
  const isPausedOnFailure = pod.pauses.some(
    ({ exitCode, cause }) => cause !== undefined || (exitCode !== null && exitCode !== 0),
  );
  return (
    <aside class="card" aria-label="Details">
      <Warnings messages={pod.warnings} />
      {pod.pauses.length > 0 && <Pauses pod={pod} step={step} tabs={tabs} lacking={lacking} />}
      {step && (
        <Section title="Step" startsOpen>
          <StepFacts pod={pod} step={step} />
        </Section>
      )}
      <Section title="Log" startsOpen={isPausedOnFailure}>
        <Log pod={pod} container={container} />
      </Section>
      <Section title="Pod" startsOpen>
        <PodFacts pod={pod} activeContainer={activeContainer} tabs={tabs} />
        <DebugContainerButton pod={pod} target={container} tabs={tabs} lacking={lacking} />
      </Section>
      <Section title="Files" startsOpen={!step}>
        <FilesIfReachable pod={pod} container={container} lacking={lacking} />
      </Section>
      <Section title="Keys">
        <dl>
          <Fact name="Copy">Ctrl+Shift+C, or Ctrl+C on a selection</Fact>
          <Fact name="Paste">Ctrl+Shift+V</Fact>
          <Fact name="Find">Ctrl+Shift+F</Fact>
          <Fact name="Leave">Ctrl+Shift+L</Fact>
        </dl>
      </Section>
    </aside>
  );
}

/** Gives the container itself, or for a debug container the one that it was attached to look at. */
function containerOfInterest(pod: Pod, container: string): string {
  const debugContainer = pod.ephemeralContainers.find(({ name }) => name === container);
  return debugContainer?.target ?? container;
}

interface SectionProps {
  title: string;
  startsOpen?: boolean;
  children: ComponentChildren;
}

/** Shows a part that folds away. Its content loads only while it is open. */
function Section({ title, startsOpen = false, children }: SectionProps): VNode {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{title}</summary>
      {isOpen && <div class="stack">{children}</div>}
    </details>
  );
}

function PodFacts({ pod, activeContainer, tabs }: Omit<SidePanelProps, "lacking">): VNode {
  const containers = [...pod.containers, ...pod.initContainers, ...pod.ephemeralContainers];
  const image = containers.find(({ name }) => name === activeContainer)?.image ?? "";
  return (
    <dl>
      <Fact name="Container">
        <select
          aria-label="Container"
          value={activeContainer}
          disabled={tabs.isFull}
          onChange={(event) => tabs.open({ container: event.currentTarget.value })}
        >
          {containers.map(({ name, state }) => (
            <option key={name} value={name} disabled={state !== "running"}>
              {state === "running" ? name : `${name} (${state})`}
            </option>
          ))}
        </select>
      </Fact>
      <Fact name="Image">{asText(image)}</Fact>
      <Fact name="Node">{pod.nodeName}</Fact>
      <Fact name="Age">
        <Age since={pod.createdAt} />
      </Fact>
    </dl>
  );
}

interface DebugContainerButtonProps {
  pod: Pod;
  target: string;
  tabs: TerminalTabs;
  lacking: Lacking;
}

function DebugContainerButton({ pod, target, tabs, lacking }: DebugContainerButtonProps): VNode {
  return (
    <>
      <button
        type="button"
        disabled={tabs.isFull || pod.phase !== "Running" || lacking.debugContainer.length > 0}
        onClick={() => tabs.open({ container: target, debug: true })}
      >
        Open a debug container
      </button>
      <MissingRights action="attach debug containers" lacking={lacking.debugContainer} />
    </>
  );
}

interface FilesIfReachableProps {
  pod: Pod;
  container: string;
  lacking: Lacking;
}

function FilesIfReachable({ pod, container, lacking }: FilesIfReachableProps): VNode {
  if (lacking.shell.length > 0) {
    return <MissingRights action="open shells or copy files" lacking={lacking.shell} />;
  }
  if (isFinal(pod.phase)) {
    return <p class="quiet">The pod has ended, and its files have gone with it.</p>;
  }
  return <Files pod={pod} container={container} />;
}
