import "@xterm/xterm/css/xterm.css";
import "./style.css";
import { render, type VNode } from "preact";
import type { Me } from "./api";
import { useRoute } from "./hooks";
import { HomePage } from "./pages/home";
import { ShellPage } from "./pages/shell";
import { WorkflowPage } from "./pages/workflow";
import { Notice } from "./widgets";

function Page({ me }: { me: Me }): VNode {
  const route = location.pathname.slice(new URL(document.baseURI).pathname.length);
  const [page, namespace, name] = route.split("/");
  if (!page) return <HomePage me={me} />;
  if (namespace && name) {
    document.title = `${name} · stepshell`;
    if (page === "wf") return <WorkflowPage me={me} namespace={namespace} name={name} />;
    if (page === "shell") return <ShellPage me={me} namespace={namespace} name={name} />;
  }
  return <Notice kind="error">This address needs a namespace and a name.</Notice>;
}

function App(): VNode {
  const { data: me, error } = useRoute<Me>("me");
  return (
    <>
      <header>
        <a class="brand" href=".">
          stepshell
        </a>
        {me && <span title={me.groups.join(", ")}>{me.user}</span>}
      </header>
      <main>{me ? <Page me={me} /> : <Notice kind="error">{error?.message}</Notice>}</main>
    </>
  );
}

render(<App />, document.body);
