// What stands beside the terminal.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { download, type Lacking, type Pod, type Schema } from "../../api";
import { useAction } from "../../hooks";
import { asText, commandLine, describePause } from "../../text";
import { Age, TimeLeft } from "../../widgets/facts";
import { pauseKey, ReleaseButton } from "../../widgets/run-buttons";
import { Problem, Refused, Warnings } from "../../widgets/states";
import { Files, fileAddress } from "./files";
import { Log } from "./log";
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
  const container = pod.ephemeralContainers.find(({ name }) => name === props.container)?.target ?? props.container;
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
      <Section title="Pod" startsOpen>
        <PodFacts {...props} target={container} />
      </Section>
      <Section title="Files" startsOpen={!step}>
        <Files pod={pod} container={container} />
      </Section>
      <Section title="Log">
        <Log pod={pod} container={container} />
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
function Section(props: { title: string; startsOpen?: boolean; children: ComponentChildren }): VNode {
  const [isOpen, setOpen] = useState(props.startsOpen ?? false);
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.title}</summary>
      {isOpen && <div class="stack">{props.children}</div>}
    </details>
  );
}

function Fact({ name, children }: { name: string; children: ComponentChildren }): VNode | null {
  if (!children) return null;
  return (
    <>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </>
  );
}

function Pauses({ pod, step, tabs, lacking }: PanelProps & { step: Schema["Step"] | undefined }): VNode {
  const canRunAgain = ({ container, stage }: Schema["PauseView"]): boolean =>
    stage === "After" && pod.steps.some((step) => step.container === container && step.hasAgent);
  const runAgain = (container: string): void => {
    const cmd = "stepshell again";
    tabs.open({ container, cmd }, tabs.all.find((tab) => tab.cmd === cmd && tab.hasEnded)?.id);
  };
  return (
    <div class="stack paused" data-phase="Paused">
      {pod.pauses.map((pause) => (
        <div key={pauseKey(pause)} class="stack">
          <h2>Paused: {describePause(pause)}</h2>
          <div class="bar">
            {canRunAgain(pause) && (
              <button type="button" class="primary" disabled={tabs.isFull} onClick={() => runAgain(pause.container)}>
                Run again
              </button>
            )}
            <ReleaseButton
              label="Release pause"
              namespace={pod.namespace}
              pod={pod.name}
              pause={pause}
              lacking={lacking.release}
            />
            <span class="quiet">{step?.deadline && <TimeLeft until={step.deadline} />}</span>
          </div>
        </div>
      ))}
      <Refused what="release steps" lacking={lacking.release} />
    </div>
  );
}

function StepFacts({ pod, step }: { pod: Pod; step: Schema["Step"] }): VNode {
  const saving = useAction();
  const file = ({ name, path }: Schema["StepFile"]): VNode => (
    <div key={name}>
      {asText(name)}{" "}
      <button
        type="button"
        class="link code"
        title="Download"
        onClick={() => saving.run(() => download(fileAddress({ pod, container: step.container }, path)))}
      >
        {asText(path)}
      </button>
    </div>
  );
  const inputs = [...step.parameters.map((line) => <div key={line}>{asText(line)}</div>), ...step.inputs.map(file)];
  return (
    <>
      {step.command.length > 0 && <pre>{asText(commandLine(step.command))}</pre>}
      <dl>
        <Fact name="Inputs">{inputs.length > 0 && inputs}</Fact>
        <Fact name="Outputs">{step.outputs.length > 0 && step.outputs.map(file)}</Fact>
      </dl>
      <Problem error={saving.error} />
    </>
  );
}

function PodFacts({ pod, container, target, tabs, lacking }: PanelProps & { target: string }): VNode {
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
        <Fact name="Image">{asText(containers.find(({ name }) => name === container)?.image ?? "")}</Fact>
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
