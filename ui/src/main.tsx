import "@xterm/xterm/css/xterm.css";
import "./style.css";
import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { LOGIN_ENDED, logOut, type Me } from "./api";
import { useAction, useRoute } from "./hooks";
import { HomePage } from "./pages/home";
import { ShellPage } from "./pages/shell";
import { WorkflowPage } from "./pages/workflow";
import { Notice, Warnings } from "./widgets";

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
  const logout = useAction();
  const [hasLoginEnded, setLoginEnded] = useState(false);
  useEffect(() => addEventListener(LOGIN_ENDED, () => setLoginEnded(true)), []);
  const loginAddress = `auth/login?${new URLSearchParams({ rd: location.pathname + location.search })}`;
  return (
    <>
      <header>
        <a class="brand" href=".">
          stepshell
        </a>
        {me && <span title={me.groups.join(", ")}>{me.user}</span>}
        {hasLoginEnded && (
          <a class="button primary" href={loginAddress}>
            Log in again
          </a>
        )}
        {me?.expiresAt && !hasLoginEnded && (
          <button type="button" onClick={() => logout.run(logOut)}>
            Log out
          </button>
        )}
      </header>
      <main>
        <Notice kind="error">{logout.error ?? error?.message}</Notice>
        <Warnings messages={me?.warnings ?? []} />
        {me && <Page me={me} />}
      </main>
    </>
  );
}

render(<App />, document.body);
