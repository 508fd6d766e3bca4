// A table with search, a phase filter and pages.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Empty } from "./states";

const PAGE_SIZE = 50;

export interface Row {
  key: string;
  phase: string;
  /** What a search looks in. */
  words: (string | null | undefined)[];
  /** Called only for the rows on the page. */
  cells(): ComponentChildren;
}

interface TableProps {
  /** What the rows are, in the plural. */
  noun: string;
  headings: string[];
  rows: Row[];
  /** The key of a row to turn to and mark. */
  marked?: string;
}

export function Table({ noun, headings, rows, marked }: TableProps): VNode {
  const [view, setView] = useState({ search: "", phase: "", page: 0 });
  const search = view.search.trim().toLowerCase();
  const found = rows.filter(
    ({ words }) => !search || words.some((word) => word?.toLowerCase().includes(search)),
  );
  const matching = found.filter(({ phase }) => !view.phase || phase === view.phase);
  const counts = new Map(view.phase ? [[view.phase, 0]] : []);
  for (const { phase } of found) counts.set(phase, (counts.get(phase) ?? 0) + 1);
  const lastPage = Math.max(0, Math.ceil(matching.length / PAGE_SIZE) - 1);
  const page = Math.min(view.page, lastPage);
  const shown = matching.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);

  useEffect(() => {
    const index = rows.findIndex(({ key }) => key === marked);
    if (index >= 0 && !shown.some(({ key }) => key === marked)) {
      setView({ search: "", phase: "", page: Math.floor(index / PAGE_SIZE) });
    }
  }, [marked]);

  return (
    <div class="card listing">
      <div class="bar">
        <input
          type="search"
          aria-label={`Search ${noun}`}
          placeholder={`Search ${noun}`}
          value={view.search}
          onInput={(event) => setView({ ...view, search: event.currentTarget.value, page: 0 })}
        />
        <fieldset class="chips" aria-label="Phase filter">
          {[...counts].sort().map(([phase, count]) => (
            <button
              key={phase}
              type="button"
              data-phase={phase}
              aria-pressed={phase === view.phase}
              onClick={() =>
                setView({ ...view, phase: phase === view.phase ? "" : phase, page: 0 })
              }
            >
              {phase} {count}
            </button>
          ))}
        </fieldset>
      </div>
      {shown.length === 0 ? (
        <Empty title={`No ${noun} match`}>Change the search, or the phase.</Empty>
      ) : (
        <table aria-label={noun}>
          <thead>
            <tr>
              {headings.map((heading) => (
                <th key={heading} scope="col">
                  <span class={heading === "Actions" ? "unseen" : undefined}>{heading}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map(({ key, phase, cells }) => (
              <tr key={key} data-phase={phase} aria-current={key === marked}>
                {cells()}
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {lastPage > 0 && (
        <nav class="bar end" aria-label={`Pages of ${noun}`}>
          <span class="quiet">{`${page * PAGE_SIZE + 1}–${page * PAGE_SIZE + shown.length} of ${matching.length}`}</span>
          <button
            type="button"
            disabled={page === 0}
            onClick={() => setView({ ...view, page: page - 1 })}
          >
            Previous
          </button>
          <button
            type="button"
            disabled={page === lastPage}
            onClick={() => setView({ ...view, page: page + 1 })}
          >
            Next
          </button>
        </nav>
      )}
    </div>
  );
}
