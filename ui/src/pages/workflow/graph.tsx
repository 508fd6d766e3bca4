import type { VNode } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import type { WorkflowNode } from "../../api";
import { asText } from "../../text";
import { type Box, layOut, MAX_ROWS } from "./layout";
import { phaseOf, urgency } from "./nodes";

const BOX = { width: 132, height: 32 };
const PITCH = { x: 144, y: 64 };

interface GraphProps {
  nodes: WorkflowNode[];
  selected: string | undefined;
  select(id: string): void;
}

/** The table has the same steps for the keyboard, so the graph is one stop, for scrolling. */
export function Graph({ nodes, selected, select }: GraphProps): VNode {
  const { boxes, firstRow, rowCount } = useMemo(() => layOut(nodes), [nodes]);
  const width = 2 * Math.max(0, ...boxes.map(({ column }) => column)) * PITCH.x + BOX.width;
  const height = (Math.min(rowCount, MAX_ROWS) - 1) * PITCH.y + BOX.height;
  const middle = ({ column }: Box): number => width / 2 + column * PITCH.x;
  const top = ({ row }: Box): number => row * PITCH.y;
  const place = (box: Box): string => `left:${middle(box) - BOX.width / 2}px;top:${top(box)}px`;
  const line = (from: Box, to: Box): string => {
    const [start, end] = [top(from) + BOX.height, top(to)];
    return `M${middle(from)} ${start}C${middle(from)} ${start + 24} ${middle(to)} ${end - 24} ${middle(to)} ${end}`;
  };

  const frame = useRef<HTMLElement>(null);
  useEffect(() => {
    const rank = ({ node }: Box): number => (node ? urgency(node) : Infinity);
    const [first] = [...boxes].sort((a, b) => rank(a) - rank(b));
    const view = frame.current;
    if (first && view)
      view.scrollTo(middle(first) - view.clientWidth / 2, top(first) - view.clientHeight / 2);
  }, []);

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <section ref={frame} class="card graph" aria-label="Graph of the steps" tabIndex={0}>
      {rowCount > MAX_ROWS && (
        <p class="quiet">{`Levels ${firstRow + 1}–${firstRow + MAX_ROWS} of ${rowCount}`}</p>
      )}
      <div
        style={`width:${width}px;height:${height}px;--width:${BOX.width}px;--height:${BOX.height}px`}
      >
        <svg width={width} height={height} aria-hidden="true">
          <path
            d={boxes.flatMap((box) => box.parents.map((parent) => line(parent, box))).join("")}
          />
        </svg>
        {boxes.map((box) => {
          const { key, node, count } = box;
          return node ? (
            <button
              key={key}
              type="button"
              class="box"
              tabIndex={-1}
              style={place(box)}
              data-phase={phaseOf(node)}
              title={`${asText(node.displayName)}: ${phaseOf(node)}`}
              aria-pressed={node.id === selected}
              onClick={() => select(node.id)}
            >
              {asText(node.displayName)}
            </button>
          ) : (
            <span key={key} class="box rest" style={place(box)}>{`${count} more`}</span>
          );
        })}
      </div>
    </section>
  );
}
