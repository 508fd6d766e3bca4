import type { ComponentChildren, VNode } from "preact";

interface TabsProps<Id> {
  label: string;
  tabs: { id: Id; title: ComponentChildren }[];
  selected: Id;
  select(id: Id): void;
}

/** One stop for the Tab key; the arrows move within it. */
export function Tabs<Id extends string | number>({
  label,
  tabs,
  selected,
  select,
}: TabsProps<Id>): VNode {
  function move(event: KeyboardEvent, from: number): void {
    const step = { ArrowLeft: tabs.length - 1, ArrowRight: 1 }[event.key];
    const next = (event.currentTarget as HTMLElement).parentElement?.children[
      (from + (step ?? 0)) % tabs.length
    ];
    if (step !== undefined && next instanceof HTMLElement) next.focus();
  }
  return (
    <div class="tabs" role="tablist" aria-label={label}>
      {tabs.map(({ id, title }, index) => (
        <button
          key={id}
          type="button"
          role="tab"
          aria-selected={id === selected}
          tabIndex={id === selected ? 0 : -1}
          onClick={() => select(id)}
          onKeyDown={(event) => move(event, index)}
        >
          {title}
        </button>
      ))}
    </div>
  );
}
