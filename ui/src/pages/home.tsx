import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type List, type Me, type PodSummary, path, type WorkflowSummary } from "../api";
import { useRoute } from "../hooks";
import { Age, Notice, Phase } from "../widgets";

const REMEMBERED_NAMESPACE = "stepshell.namespace";

export function HomePage({ me }: { me: Me }): VNode {
  const offered = useRoute<List<string>>("namespaces");
  const [chosen, setChosen] = useState(
    new URLSearchParams(location.search).get("ns") ?? localStorage.getItem(REMEMBERED_NAMESPACE),
  );
  const tabs = me.capabilities.argo ? ["Workflows", "Pods"] : ["Pods"];
  const [tab, setTab] = useState(tabs[0]);
  const known = offered.data?.items ?? [];
  const namespace = chosen || known[0];
  const choose = (name: string): void => {
    localStorage.setItem(REMEMBERED_NAMESPACE, name);
    history.replaceState(null, "", `?${new URLSearchParams({ ns: name })}`);
    setChosen(name);
  };
  return (
    <>
      <div class="bar">
        <label>
          Namespace
          <select value={namespace} onChange={(event) => choose(event.currentTarget.value)}>
            {[...new Set(namespace ? [...known, namespace] : known)].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        <input
          aria-label="Another namespace"
          placeholder="or type one"
          onChange={(event) => choose(event.currentTarget.value.trim())}
        />
        <div class="tabs" role="tablist">
          {tabs.map((name) => (
            <button key={name} type="button" role="tab" aria-selected={name === tab} onClick={() => setTab(name)}>
              {name}
            </button>
          ))}
        </div>
      </div>
      <Notice kind="error">{offered.error?.message}</Notice>
      {namespace ? (
        <Listing namespace={namespace} kind={tab === "Pods" ? "pods" : "workflows"} />
      ) : (
        offered.data && (
          <Notice kind="info">No namespace was found for you. Type the name of one that you can use.</Notice>
        )
      )}
    </>
  );
}

function Listing({ namespace, kind }: { namespace: string; kind: "pods" | "workflows" }): VNode {
  // A long list is costly to read, so only a short one follows changes.
  const { data, error } = useRoute<List<PodSummary | WorkflowSummary>>(
    path("namespaces", namespace, kind),
    (list) => list.items.length <= 100,
  );
  if (!data) return error ? <Notice kind="error">{error.message}</Notice> : <p class="quiet">Loading…</p>;
  if (data.items.length === 0) return <p class="quiet">{`There are no ${kind} in ${namespace}.`}</p>;
  return (
    <>
      <Notice kind="error">{error?.message}</Notice>
      <Notice kind="warning">{data.truncated && `Only the first ${data.items.length} ${kind} are shown.`}</Notice>
      <table>
        <thead>
          <tr>
            <th>Name</th>
            <th>Phase</th>
            <th>Age</th>
            <th>{kind === "pods" ? "Workflow" : "Message"}</th>
          </tr>
        </thead>
        <tbody>
          {data.items.map((item) => (
            <tr key={item.name}>
              <td>
                <a href={path(kind === "pods" ? "shell" : "wf", namespace, item.name)}>{item.name}</a>
              </td>
              <td>
                <Phase phase={item.phase} />
              </td>
              <td>
                <Age since={item.createdAt} />
              </td>
              <td class="quiet">{"message" in item ? item.message : item.workflow}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}
