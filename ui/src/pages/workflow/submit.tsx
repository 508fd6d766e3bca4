// Starting a DebugRun. Its button works only once the preview of that very spec, with its
// warnings, is on the page.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { previewRun, startRun } from "../../api/actions";
import { RETRY_MS } from "../../api/error";
import type { Preview, RunSpec } from "../../api/types";
import { type Loaded, settle } from "../../hooks/poller";
import { workflowLink } from "../../links";
import { ActionButton } from "../../widgets/action-button";
import { MissingRights, Problem, Warnings } from "../../widgets/notices";

const TYPING_PAUSE_MS = 300;

interface SubmitProps {
  namespace: string;
  spec: RunSpec;
  label: string;
  lacking: string[];
  /** What stands beside the button. */
  children?: ComponentChildren;
}

export function Submit({ namespace, spec, label, lacking, children }: SubmitProps): VNode {
  const preview = usePreview(namespace, spec);
  const warnings = preview.data?.warnings ?? [];

  async function start(): Promise<void> {
    const copy = await startRun(namespace, spec);
    const open = spec.onlyNode ? "shell" : undefined;
    location.assign(workflowLink(namespace, copy.name ?? "", { open }));
  }

  return (
    <>
      <Warnings messages={warnings.map((warning) => warning.message)} />
      <Problem error={preview.error} />
      <MissingRights action="re-run workflows" lacking={lacking} />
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

interface LatestPreview extends Loaded<Preview> {
  /** False while it is still the preview of an earlier spec. */
  isCurrent: boolean;
}

/** Asks the server to preview a spec: at once the first time, and later when the typing pauses. */
function usePreview(namespace: string, spec: RunSpec): LatestPreview {
  const specJson = JSON.stringify(spec);
  const [answer, setAnswer] = useState<{ specJson: string; loaded: Loaded<Preview> }>();
  const isFirstSpec = useRef(true);

  useEffect(() => {
    let isSuperseded = false;
    let timer = setTimeout(ask, isFirstSpec.current ? 0 : TYPING_PAUSE_MS);
    isFirstSpec.current = false;

    async function ask(): Promise<void> {
      const loaded = await settle(previewRun(namespace, spec));
      if (isSuperseded) return;
      setAnswer({ specJson, loaded });
      if (loaded.error?.isTransient) timer = setTimeout(ask, RETRY_MS);
    }

    return () => {
      isSuperseded = true;
      clearTimeout(timer);
    };
  }, [specJson]);

  return { ...answer?.loaded, isCurrent: answer?.specJson === specJson };
}
