// A button that sets off a call to the server, and shows how that is going.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useAction } from "../hooks/use-action";
import { Problem } from "./notices";

interface ActionButtonProps {
  label: string;
  busyLabel: string;
  /** With this the button works only once, so give it a key for each thing that it acts on. */
  doneLabel?: string;
  /** What the user must read and confirm first. */
  confirmation?: string;
  /** The rights that the user lacks for it. Any disables the button. */
  lacking?: string[];
  isDisabled?: boolean;
  kind?: "primary" | "danger";
  act(): Promise<unknown>;
}

export function ActionButton(props: ActionButtonProps): VNode {
  const { label, busyLabel, doneLabel, confirmation, lacking = [], isDisabled, kind, act } = props;
  const action = useAction();
  const [isConfirming, setConfirming] = useState(false);
  const isBusy = action.status === "busy";
  const isUsedUp = action.status === "done" && doneLabel !== undefined;
  const lacksRights = lacking.length > 0;

  function currentLabel(): string {
    if (isUsedUp) return doneLabel;
    if (isBusy) return busyLabel;
    return label;
  }

  function handleClick(): void {
    if (confirmation) {
      setConfirming(true);
    } else {
      action.run(act);
    }
  }

  function handleAnswer(isConfirmed: boolean): void {
    setConfirming(false);
    if (isConfirmed) action.run(act);
  }

  return (
    <>
      <button
        type="button"
        class={kind}
        title={lacksRights ? `You lack ${lacking.join(", ")}` : undefined}
        disabled={isDisabled || isBusy || isUsedUp || lacksRights}
        onClick={handleClick}
      >
        {currentLabel()}
      </button>
      {isConfirming && confirmation && (
        <Confirmation text={confirmation} label={label} onAnswer={handleAnswer} />
      )}
      <Problem error={action.error} />
    </>
  );
}

interface ConfirmationProps {
  text: string;
  label: string;
  onAnswer(isConfirmed: boolean): void;
}

function Confirmation({ text, label, onAnswer }: ConfirmationProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      aria-label={label}
      onClose={() => onAnswer(dialog.current?.returnValue === "yes")}
    >
      <p>{text}</p>
      <form method="dialog" class="bar align-end">
        <button type="submit">Cancel</button>
        <button type="submit" class="danger" value="yes">
          {label}
        </button>
      </form>
    </dialog>
  );
}
