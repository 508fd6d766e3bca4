// Starting a DebugRun. Its button works only once the preview of that very spec, with its warnings, is on the page.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, post, type RunSpec, route, type Schema } from "../../api";
import { type Loaded, RETRY_MS } from "../../hooks";
import { workflowLink } from "../../links";
import { ActionButton } from "../../widgets/buttons";
import { Problem, Refused, Warnings } from "../../widgets/states";

const TYPING_PAUSE_MS = 300;

interface SubmitProps {
  namespace: string;
  spec: RunSpec;
  label: string;
  lacking: string[] | undefined;
  children?: ComponentChildren;
}

export function Submit({ namespace, spec, label, lacking, children }: SubmitProps): VNode {
  const preview = usePreview(namespace, spec);
  async function start(): Promise<void> {
    const { name } = await post<Schema["Submitted"]>(route(namespace, "debugruns"), spec);
    location.assign(workflowLink(namespace, name ?? "", { open: spec.onlyNode && "shell" }));
  }
  return (
    <>
      <Warnings messages={preview.data?.warnings.map(({ message }) => message) ?? []} />
      <Problem error={preview.error} />
      <Refused what="re-run workflows" lacking={lacking} />
      <div class="bar">
        <ActionButton
          kind="primary"
          label={label}
          busyLabel="Starting…"
          lacking={lacking}
          isDisabled={!preview.isCurrent || !preview.data}
          act={start}
        />
        {children}
      </div>
    </>
  );
}

function usePreview(
  namespace: string,
  spec: RunSpec,
): Loaded<Schema["Preview"]> & { isCurrent: boolean } {
  const asked = JSON.stringify(spec);
  const [answer, setAnswer] = useState<Loaded<Schema["Preview"]> & { asked?: string }>({});
  const delay = useRef(0);
  useEffect(() => {
    let isCurrent = true;
    const ask = (): Promise<unknown> =>
      post<Schema["Preview"]>(route(namespace, "preview"), spec).then(
        (data) => isCurrent && setAnswer({ asked, data }),
        (error: ApiError) => {
          if (!isCurrent) return;
          setAnswer({ asked, error });
          if (error.isPassing) timer = setTimeout(ask, RETRY_MS);
        },
      );
    let timer = setTimeout(ask, delay.current);
    delay.current = TYPING_PAUSE_MS;
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [asked]);
  return { ...answer, isCurrent: answer.asked === asked };
}
