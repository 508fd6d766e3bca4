// What stands beside the terminal.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Lacking, Pod } from "../../api";
import { asText } from "../../text";
import { Age, Fact } from "../../widgets/facts";
import { Log } from "../../widgets/log";
import { Refused, Warnings } from "../../widgets/states";
import { isFinal } from "../workflow/nodes";
import { Files } from "./files";
import { Pauses, StepFacts } from "./step";
import type { TerminalTabs } from "./tabs";

interface PanelProps {
  pod: Pod;
  container: string;
  tabs: TerminalTabs;
  lacking: Partial<Lacking>;
}

export function SidePanel(props: PanelProps): VNode {
  const { pod } = props;
  // A debug container is there for its target's sake.
  const container =
    pod.ephemeralContainers.find(({ name }) => name === props.container)?.target ?? props.container;
  const step = pod.steps.find((step) => step.container === container);
  return (
    <aside class="card" aria-label="Details">
      <Warnings messages={pod.warnings} />
      {pod.pauses.length > 0 && <Pauses {...props} step={step} />}
      {step && (
        <Section title="Step" startsOpen>
          <StepFacts pod={pod} step={step} />
        </Section>
      )}
      <Section title="Log" startsOpen={pod.pauses.some(({ exitCode }) => exitCode)}>
        <Log pod={pod} container={container} />
      </Section>
      <Section title="Pod" startsOpen>
        <PodFacts {...props} target={container} />
      </Section>
      <Section title="Files" startsOpen={!step}>
        {props.lacking.shell?.length ? (
          <Refused what="open shells or copy files" lacking={props.lacking.shell} />
        ) : isFinal(pod.phase) ? (
          <p class="quiet">The pod has ended, and its files have gone with it.</p>
        ) : (
          <Files pod={pod} container={container} />
        )}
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

/** Its content loads only when it is open. */
function Section(props: {
  title: string;
  startsOpen?: boolean;
  children: ComponentChildren;
}): VNode {
  const [isOpen, setOpen] = useState(props.startsOpen ?? false);
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.title}</summary>
      {isOpen && <div class="stack">{props.children}</div>}
    </details>
  );
}

function PodFacts({
  pod,
  container,
  target,
  tabs,
  lacking,
}: PanelProps & { target: string }): VNode {
  const containers = [...pod.containers, ...pod.initContainers, ...pod.ephemeralContainers];
  return (
    <>
      <dl>
        <Fact name="Container">
          <select
            aria-label="Container"
            value={container}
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
        <Fact name="Image">
          {asText(containers.find(({ name }) => name === container)?.image ?? "")}
        </Fact>
        <Fact name="Node">{pod.nodeName}</Fact>
        <Fact name="Age">
          <Age since={pod.createdAt} />
        </Fact>
      </dl>
      <button
        type="button"
        disabled={tabs.isFull || pod.phase !== "Running" || !!lacking.debugContainer?.length}
        onClick={() => tabs.open({ container: target, debug: true })}
      >
        Open a debug container
      </button>
      <Refused what="attach debug containers" lacking={lacking.debugContainer} />
    </>
  );
}
