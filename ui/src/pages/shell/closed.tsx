// A pod that cannot be entered: why, and the way on.
import type { VNode } from "preact";
import { type Me, type Pod, route, type Schema, type Workflow } from "../../api";
import { useLacking, useRoute } from "../../hooks";
import { shellLink } from "../../links";
import { Log } from "../../widgets/log";
import { Empty } from "../../widgets/states";
import { StepCard } from "../workflow/step-card";

interface ClosedProps {
  me: Me;
  namespace: string;
  name: string;
  /** None if it is gone. */
  pod: Pod | undefined;
  workflow: string | undefined;
}

export function NoShellHere(props: ClosedProps): VNode {
  const { me, namespace, name, pod } = props;
  if (pod?.phase === "Pending") {
    const running = pod.initContainers.find(({ state }) => state === "running")?.name;
    return (
      <Empty title="This pod is pending">
        The shell opens by itself when the pod runs.{" "}
        {running && (
          <a href={shellLink(namespace, name, { container: running })}>
            Enter init container {running} now
          </a>
        )}
      </Empty>
    );
  }
  return (
    <>
      <Empty title={pod ? "This pod has finished" : "This pod is gone"}>
        A shell needs a container that is running.
      </Empty>
      {me.capabilities.argo && <Rerun {...props} />}
      {pod && (
        <section class="card panel">
          <h2>Log of {pod.defaultContainer}</h2>
          <Log pod={pod} container={pod.defaultContainer} />
        </section>
      )}
    </>
  );
}

function Rerun({ namespace, name, pod, workflow: named }: ClosedProps): VNode | null {
  // Argo names a pod after its workflow.
  const all = useRoute<Schema["WorkflowRowList"]>(
    named || pod ? undefined : route(namespace, "workflows"),
  ).data;
  const fitting = all?.items
    .map((workflow) => workflow.name)
    .filter((start) => `${name}-`.startsWith(`${start}-`));
  const owner = named ?? fitting?.sort().at(-1);
  const workflow = useRoute<Workflow>(owner && route(namespace, "workflows", owner)).data;
  const lacking = useLacking(namespace).rerun;
  const node = workflow?.nodes.find(({ podName }) => podName === name);
  return workflow && node ? <StepCard {...{ workflow, node, lacking }} /> : null;
}
