// What the side panel tells of an Argo step.
import type { VNode } from "preact";
import { download, type Lacking, type Pod, type Schema } from "../../api";
import { useAction } from "../../hooks";
import { asText, commandLine, describePause } from "../../text";
import { Fact, TimeLeft } from "../../widgets/facts";
import { pauseKey, ReleaseButton } from "../../widgets/run-buttons";
import { Problem, Refused } from "../../widgets/states";
import { fileAddress } from "./files";
import type { TerminalTabs } from "./tabs";

interface PausesProps {
  pod: Pod;
  step: Schema["Step"] | undefined;
  tabs: TerminalTabs;
  lacking: Partial<Lacking>;
}

export function Pauses({ pod, step, tabs, lacking }: PausesProps): VNode {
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
              <button
                type="button"
                class="primary"
                disabled={tabs.isFull || !!lacking.shell?.length}
                onClick={() => runAgain(pause.container)}
              >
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

export function StepFacts({ pod, step }: { pod: Pod; step: Schema["Step"] }): VNode {
  const saving = useAction();
  const file = ({ name, path }: Schema["StepFile"]): VNode => (
    <div key={name}>
      {asText(name)}{" "}
      <button
        type="button"
        class="link code"
        title="Download"
        onClick={() =>
          saving.run(() => download(fileAddress({ pod, container: step.container }, path)))
        }
      >
        {asText(path)}
      </button>
    </div>
  );
  const inputs = [
    ...step.parameters.map((line) => <div key={line}>{asText(line)}</div>),
    ...step.inputs.map(file),
  ];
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
