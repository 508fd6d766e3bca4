import type { VNode } from "preact";
import { asText } from "../../text";

interface CommandLinkProps {
  user: string;
  container: string;
  command: string;
  choose(command: string | undefined): void;
}

/** A link from any site can carry a command, so it runs only after a click. */
export function CommandLink({ user, container, command, choose }: CommandLinkProps): VNode {
  return (
    <section class="card panel message">
      <h2>This link wants to run a command</h2>
      <p class="quiet">{`It would run as ${user}, in container ${asText(container)}. Read all of it first.`}</p>
      <pre>{asText(command)}</pre>
      <div class="bar">
        <button type="button" class="primary" onClick={() => choose(command)}>
          Run it
        </button>
        <button type="button" onClick={() => choose(undefined)}>
          Open a shell instead
        </button>
      </div>
    </section>
  );
}
