import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Me, Schema } from "../api";
import { useRoute } from "../hooks";
import { homeLink, queryValue } from "../links";
import { Empty, Loading, Problem } from "../widgets/states";
import { Tabs } from "../widgets/tabs";
import { Pods, Runs, Sessions, Workflows } from "./home/listings";

const REMEMBERED_NAMESPACE = "stepshell.namespace";
const LISTINGS = [
  { id: "workflows", title: "Workflows", Listing: Workflows, needsArgo: true },
  { id: "pods", title: "Pods", Listing: Pods, needsArgo: false },
  { id: "runs", title: "Debug runs", Listing: Runs, needsArgo: true },
  { id: "sessions", title: "Sessions", Listing: Sessions, needsArgo: false },
];

export function HomePage({ me }: { me: Me }): VNode {
  const offered = useRoute<Schema["stringList"]>("api/v1/namespaces");
  const [place, setPlace] = useState({
    namespace: queryValue("ns") ?? localStorage.getItem(REMEMBERED_NAMESPACE),
    tab: queryValue("tab"),
  });
  const known = offered.data?.items ?? [];
  const namespace = place.namespace || known[0] || "";
  const tabs = LISTINGS.filter(({ needsArgo }) => me.capabilities.argo || !needsArgo);
  const current = tabs.find(({ id }) => id === place.tab) ?? tabs[0];

  function go(namespace: string, tab: string | undefined): void {
    localStorage.setItem(REMEMBERED_NAMESPACE, namespace);
    history.replaceState(null, "", homeLink(namespace, tab));
    setPlace({ namespace, tab });
  }

  return (
    <>
      <h1 class="unseen">{namespace || "stepshell"}</h1>
      <div class="bar">
        <Tabs
          label="Kind"
          tabs={tabs}
          selected={current?.id ?? ""}
          select={(tab) => go(namespace, tab)}
        />
        <label class="pushed">
          Namespace
          <select value={namespace} onChange={(event) => go(event.currentTarget.value, place.tab)}>
            {[...new Set(namespace ? [...known, namespace] : known)].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        <input
          aria-label="Another namespace"
          placeholder="or type one"
          size={12}
          onChange={(event) => go(event.currentTarget.value.trim(), place.tab)}
        />
      </div>
      <Problem error={offered.error} />
      {namespace && current && <current.Listing key={namespace} me={me} namespace={namespace} />}
      {!namespace && !offered.data && !offered.error && <Loading />}
      {!namespace && offered.data && (
        <Empty title="No namespace was found for you">Type the name of one that you can use.</Empty>
      )}
    </>
  );
}
