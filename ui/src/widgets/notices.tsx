// What stands in place of content, or above it: errors, warnings, and that there is nothing yet.
import type { ComponentChildren, VNode } from "preact";
import { type ApiError, UNAUTHORIZED } from "../api/error";
import { asText, missingRule } from "../text";

interface NoticeProps {
  kind: "error" | "warning" | "info";
  children: ComponentChildren;
}

/** Shows a message in a coloured box, or nothing if the message is empty. */
export function Notice({ kind, children }: NoticeProps): VNode | null {
  if (!children) return null;
  return (
    <div class={`notice ${kind}`} role={kind === "error" ? "alert" : "status"}>
      {typeof children === "string" ? asText(children) : children}
    </div>
  );
}

export function Warnings({ messages }: { messages: string[] }): VNode {
  return (
    <>
      {messages.map((message) => (
        <Notice key={message} kind="warning">
          {message}
        </Notice>
      ))}
    </>
  );
}

interface ProblemProps {
  error: Pick<ApiError, "code" | "message"> | undefined;
}

/** Shows why a call failed, with the RBAC rule to ask for if the cluster refused it. */
export function Problem({ error }: ProblemProps): VNode | null {
  if (!error) return null;
  // An ended login is told once, at the top of the page.
  if (error.code === UNAUTHORIZED) return null;
  const rule = missingRule(error.message);
  if (!rule) return <Notice kind="error">{error.message}</Notice>;
  return (
    <Notice kind="error">
      <div>
        <strong>The cluster refused this</strong>
        <p>{asText(error.message)}</p>
        <p>Check the namespace, or ask an administrator for a role with this rule:</p>
        <pre>{rule}</pre>
      </div>
    </Notice>
  );
}

interface MissingRightsProps {
  /** Completes "You may not …". */
  action: string;
  lacking: string[];
}

/**
 * Says, before the click, that RBAC would refuse an action.
 * It shows nothing if no right is lacking.
 */
export function MissingRights({ action, lacking }: MissingRightsProps): VNode | null {
  if (lacking.length === 0) return null;
  return (
    <p class="refused">
      You may not {action} here. You lack <code>{lacking.join(", ")}</code>.
    </p>
  );
}

export function Loading(): VNode {
  return (
    <p class="loading" role="status">
      <span class="spinner" /> Loading…
    </p>
  );
}

interface EmptyProps {
  title: string;
  children?: ComponentChildren;
}

export function Empty({ title, children }: EmptyProps): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children && <p>{children}</p>}
    </div>
  );
}
