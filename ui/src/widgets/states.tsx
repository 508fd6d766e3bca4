// What stands in place of content, or above it.
import type { ComponentChildren, VNode } from "preact";
import type { ApiError } from "../api";
import { asText, missingRule } from "../text";

export function Notice(props: {
  kind: "error" | "warning" | "info";
  children: ComponentChildren;
}): VNode | null {
  if (!props.children) return null;
  return (
    <div class={`notice ${props.kind}`} role={props.kind === "error" ? "alert" : "status"}>
      {typeof props.children === "string" ? asText(props.children) : props.children}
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

/** An ended login is told once, at the top of the page. */
export function Problem({
  error,
}: {
  error: Pick<ApiError, "code" | "message"> | undefined;
}): VNode | null {
  if (!error || error.code === 401) return null;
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

/** Says before the click that RBAC would refuse. */
export function Refused({
  what,
  lacking,
}: {
  what: string;
  lacking: string[] | undefined;
}): VNode | null {
  if (!lacking?.length) return null;
  return (
    <p class="refused">
      You may not {what} here. You lack <code>{lacking.join(", ")}</code>.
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

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children && <p>{children}</p>}
    </div>
  );
}
