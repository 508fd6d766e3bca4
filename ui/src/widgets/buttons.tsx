import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useAction } from "../hooks";
import { Problem } from "./states";

interface ActionProps {
  label: string;
  busyLabel: string;
  /** With this it works once, so give it a key for each thing that it acts on. */
  doneLabel?: string;
  /** What to read before it happens. */
  confirmation?: string;
  lacking?: string[];
  isDisabled?: boolean;
  kind?: "primary" | "danger";
  act(): Promise<unknown>;
}

export function ActionButton(props: ActionProps): VNode {
  const { label, busyLabel, doneLabel, confirmation, lacking = [], kind, act } = props;
  const action = useAction();
  const [isAsking, setAsking] = useState(false);
  const isSpent = action.isDone && doneLabel !== undefined;
  const answer = (isConfirmed: boolean): void => {
    setAsking(false);
    if (isConfirmed) action.run(act);
  };
  return (
    <>
      <button
        type="button"
        class={kind}
        title={lacking.length > 0 ? `You lack ${lacking.join(", ")}` : undefined}
        disabled={props.isDisabled || action.isBusy || isSpent || lacking.length > 0}
        onClick={() => (confirmation ? setAsking(true) : action.run(act))}
      >
        {isSpent ? doneLabel : action.isBusy ? busyLabel : label}
      </button>
      {isAsking && confirmation && (
        <Confirmation text={confirmation} label={label} answer={answer} />
      )}
      <Problem error={action.error} />
    </>
  );
}

function Confirmation(props: {
  text: string;
  label: string;
  answer(isConfirmed: boolean): void;
}): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      aria-label={props.label}
      onClose={() => props.answer(dialog.current?.returnValue === "yes")}
    >
      <p>{props.text}</p>
      <form method="dialog" class="bar end">
        <button type="submit">Cancel</button>
        <button type="submit" class="danger" value="yes">
          {props.label}
        </button>
      </form>
    </dialog>
  );
}
