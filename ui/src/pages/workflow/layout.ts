// Places a workflow's nodes in rows, each below what it follows. The picture is bounded, however large the workflow is.
import type { WorkflowNode } from "../../api";
import { isGrouping, urgency } from "./nodes";

export const MAX_PER_ROW = 6;
export const MAX_ROWS = 40;

export interface Box {
  key: string;
  /** None for the box that stands for the rest of its row. */
  node?: WorkflowNode;
  count: number;
  row: number;
  /** In box widths from the middle. */
  column: number;
  parents: Box[];
}

interface Layout {
  boxes: Box[];
  firstRow: number;
  /** Of the whole workflow. */
  rowCount: number;
}

export function layOut(nodes: WorkflowNode[]): Layout {
  const { ordered, depths } = inOrder(nodes);
  const rows: WorkflowNode[][] = [];
  for (const node of ordered.filter((node) => !isGrouping(node))) {
    const depth = depths.get(node.id) ?? 0;
    rows[depth] ??= [];
    rows[depth].push(node);
  }
  const mostUrgent = nodes.reduce(
    (best, node) => (urgency(node) < urgency(best) ? node : best),
    nodes[0] as WorkflowNode,
  );
  const centred = (depths.get(mostUrgent?.id) ?? 0) - MAX_ROWS / 2;
  const firstRow = Math.max(0, Math.min(centred, rows.length - MAX_ROWS));

  const boxOf = new Map<string, Box>();
  const boxRows = rows
    .slice(firstRow, firstRow + MAX_ROWS)
    .map((members, row) => fillRow(members, row, boxOf));
  connect(ordered, boxOf);
  for (const row of boxRows) {
    const pull = ({ node, parents }: Box): number =>
      node
        ? parents.reduce((sum, { column }) => sum + column, 0) / (parents.length || 1)
        : MAX_PER_ROW;
    row.sort((a, b) => pull(a) - pull(b));
    for (const [index, box] of row.entries()) box.column = index - (row.length - 1) / 2;
  }
  return { boxes: boxRows.flat(), firstRow, rowCount: rows.length };
}

/** Parents come before their children. Argo makes no cycle; the nodes of one would be left out. */
function inOrder(nodes: WorkflowNode[]): { ordered: WorkflowNode[]; depths: Map<string, number> } {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const waiting = new Map<string, number>();
  for (const { children } of nodes)
    for (const id of children) waiting.set(id, (waiting.get(id) ?? 0) + 1);
  const ordered = nodes.filter(({ id }) => !waiting.has(id));
  const depths = new Map<string, number>();
  for (const node of ordered) {
    const below = (depths.get(node.id) ?? 0) + (isGrouping(node) ? 0 : 1);
    for (const child of node.children.flatMap((id) => byId.get(id) ?? [])) {
      depths.set(child.id, Math.max(below, depths.get(child.id) ?? 0));
      waiting.set(child.id, (waiting.get(child.id) ?? 0) - 1);
      if (waiting.get(child.id) === 0) ordered.push(child);
    }
  }
  return { ordered, depths };
}

function fillRow(members: WorkflowNode[], row: number, boxOf: Map<string, Box>): Box[] {
  const room = members.length > MAX_PER_ROW ? MAX_PER_ROW - 1 : MAX_PER_ROW;
  const shown = new Set([...members].sort((a, b) => urgency(a) - urgency(b)).slice(0, room));
  const rest: Box = {
    key: `rest of ${row}`,
    count: members.length - shown.size,
    row,
    column: 0,
    parents: [],
  };
  const boxes: Box[] = [];
  for (const node of members) {
    const box = shown.has(node)
      ? { key: node.id, node, count: 1, row, column: 0, parents: [] }
      : rest;
    boxOf.set(node.id, box);
    if (box !== rest) boxes.push(box);
  }
  return rest.count > 0 ? [...boxes, rest] : boxes;
}

/** A line passes through the grouping nodes. */
function connect(ordered: WorkflowNode[], boxOf: Map<string, Box>): void {
  const above = new Map<string, Set<Box>>();
  for (const node of ordered) {
    const [box, sources] = [boxOf.get(node.id), [...(above.get(node.id) ?? [])]];
    if (box) box.parents = [...new Set([...box.parents, ...sources])];
    for (const source of isGrouping(node) ? sources : box ? [box] : []) {
      for (const id of node.children) above.set(id, (above.get(id) ?? new Set<Box>()).add(source));
    }
  }
}
