import type { ComponentChildren, VNode } from "preact";
import { useRef } from "preact/hooks";

interface TabsProps<Id> {
  label: string;
  tabs: { id: Id; title: ComponentChildren }[];
  selected: Id | undefined;
  onSelect(id: Id): void;
}

/** Shows a row of tabs. The Tab key stops at it once, and the arrow keys move within it. */
export function Tabs<Id extends string | number>(props: TabsProps<Id>): VNode {
  const { label, tabs, selected, onSelect } = props;
  const list = useRef<HTMLDivElement>(null);

  /** Focuses the tab at an index, going round at either end. */
  function focusTab(index: number): void {
    const wrapped = (index + tabs.length) % tabs.length;
    const button = list.current?.children[wrapped];
    if (button instanceof HTMLElement) button.focus();
  }

  function handleKey(event: KeyboardEvent, index: number): void {
    if (event.key === "ArrowLeft") focusTab(index - 1);
    if (event.key === "ArrowRight") focusTab(index + 1);
  }

  return (
    <div ref={list} class="tabs" role="tablist" aria-label={label}>
      {tabs.map(({ id, title }, index) => (
        <button
          key={id}
          type="button"
          role="tab"
          aria-selected={id === selected}
          tabIndex={id === selected ? 0 : -1}
          onClick={() => onSelect(id)}
          onKeyDown={(event) => handleKey(event, index)}
        >
          {title}
        </button>
      ))}
    </div>
  );
}
