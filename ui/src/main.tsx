import "@xterm/xterm/css/xterm.css";
import "./styles/base.css";
import "./styles/widgets.css";
import "./styles/workflow.css";
import "./styles/shell.css";
import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { LOGIN_ENDED, logOut, type Me } from "./api";
import { useAction, useRoute } from "./hooks";
import { withQuery } from "./links";
import { HomePage } from "./pages/home";
import { ShellPage } from "./pages/shell";
import { WorkflowPage } from "./pages/workflow";
import { Empty, Loading, Notice, Problem, Warnings } from "./widgets/states";
import { ThemePicker } from "./widgets/theme";

function Page({ me }: { me: Me }): VNode {
  const [page, namespace, name] = location.pathname
    .slice(new URL(document.baseURI).pathname.length)
    .split("/");
  if (!page) return <HomePage me={me} />;
  if (namespace && name) {
    document.title = `${name} · stepshell`;
    if (page === "wf") return <WorkflowPage me={me} namespace={namespace} name={name} />;
    if (page === "shell") return <ShellPage me={me} namespace={namespace} name={name} />;
  }
  return (
    <Empty title="There is no such page">
      Check the address, or go to the <a href="./">list of workflows and pods</a>.
    </Empty>
  );
}

function App(): VNode {
  const { data: me, error } = useRoute<Me>("api/v1/me");
  const logout = useAction();
  const [hasLoginEnded, setLoginEnded] = useState(false);
  useEffect(() => addEventListener(LOGIN_ENDED, () => setLoginEnded(true)), []);
  return (
    <>
      <header>
        <a class="brand" href="./">
          stepshell
        </a>
        <ThemePicker />
        {me && (
          <span class="user" title={me.groups.join(", ")}>
            {me.user}
          </span>
        )}
        {me?.expiresAt && !hasLoginEnded && (
          <button type="button" onClick={() => logout.run(logOut)}>
            Log out
          </button>
        )}
      </header>
      <main>
        {hasLoginEnded && (
          <Notice kind="warning">
            Your login has ended. Paused steps stay paused, and you will come back to this page.
            <a
              class="button primary"
              href={withQuery("auth/login", { rd: location.pathname + location.search })}
            >
              Log in again
            </a>
          </Notice>
        )}
        <Problem error={logout.error ?? error} />
        <Warnings messages={me?.warnings ?? []} />
        {me ? <Page me={me} /> : !error && <Loading />}
      </main>
    </>
  );
}

render(<App />, document.body);
