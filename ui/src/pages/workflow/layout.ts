// Places a workflow's nodes in rows of boxes, each below the nodes that it follows.
// The picture is bounded, however large the workflow is: it shows the rows around the node that
// most needs attention, and in a wide row one box stands for the nodes that do not fit.
import type { WorkflowNode } from "../../api/types";
import { isGrouping, mostPressingFirst } from "./nodes";

export const MAX_PER_ROW = 6;
export const MAX_ROWS = 40;

export interface Box {
  key: string;
  /** Undefined for the box that stands for the rest of its row. */
  node?: WorkflowNode;
  /** How many nodes it stands for. */
  count: number;
  /** Counted from the first row that is shown. */
  row: number;
  /** In boxes from the middle of the row; negative to the left. */
  column: number;
  /** The boxes from which a line leads down to this one. */
  parents: Box[];
}

interface Layout {
  boxes: Box[];
  /** How many rows are left out above the picture. */
  firstRow: number;
  /** How many rows the whole workflow has. */
  rowCount: number;
}

interface SortedNodes {
  parentsFirst: WorkflowNode[];
  /** A node's row in the whole workflow, by its id. A root is absent: its row is 0. */
  depths: Map<string, number>;
}

export function layOut(nodes: WorkflowNode[]): Layout {
  const sorted = sortParentsFirst(nodes);
  const allRows = groupIntoRows(sorted);
  const firstRow = firstRowToShow(nodes, sorted.depths, allRows.length);
  const shownRows = allRows.slice(firstRow, firstRow + MAX_ROWS);

  const boxesByNodeId = new Map<string, Box>();
  const boxRows = shownRows.map((members, row) => makeBoxes(members, row, boxesByNodeId));
  connectBoxes(sorted.parentsFirst, boxesByNodeId);
  for (const boxes of boxRows) assignColumns(boxes);
  return { boxes: boxRows.flat(), firstRow, rowCount: allRows.length };
}

/** Sorts the nodes topologically. Argo makes no cycle; the nodes of one would be left out. */
function sortParentsFirst(nodes: WorkflowNode[]): SortedNodes {
  const nodesById = new Map(nodes.map((node) => [node.id, node]));
  const unvisitedParents = new Map<string, number>();
  for (const node of nodes) {
    for (const childId of node.children) {
      unvisitedParents.set(childId, (unvisitedParents.get(childId) ?? 0) + 1);
    }
  }

  const parentsFirst = nodes.filter((node) => !unvisitedParents.has(node.id));
  const depths = new Map<string, number>();
  // The list is its own queue: the loop also visits the nodes that it appends.
  for (const node of parentsFirst) {
    const depth = depths.get(node.id) ?? 0;
    const childDepth = isGrouping(node) ? depth : depth + 1;
    for (const childId of node.children) {
      const child = nodesById.get(childId);
      if (!child) continue;
      depths.set(childId, Math.max(childDepth, depths.get(childId) ?? 0));
      const parentsLeft = (unvisitedParents.get(childId) ?? 0) - 1;
      unvisitedParents.set(childId, parentsLeft);
      if (parentsLeft === 0) parentsFirst.push(child);
    }
  }
  return { parentsFirst, depths };
}

function groupIntoRows({ parentsFirst, depths }: SortedNodes): WorkflowNode[][] {
  const rows: WorkflowNode[][] = [];
  for (const node of parentsFirst) {
    if (isGrouping(node)) continue;
    const depth = depths.get(node.id) ?? 0;
    rows[depth] ??= [];
    rows[depth].push(node);
  }
  return rows;
}

/** Centres the picture on the most pressing node, as far as the workflow's top and bottom allow. */
function firstRowToShow(
  nodes: WorkflowNode[],
  depths: Map<string, number>,
  rowCount: number,
): number {
  const mostPressing = mostPressingFirst(nodes)[0];
  if (!mostPressing) return 0;
  const centred = (depths.get(mostPressing.id) ?? 0) - MAX_ROWS / 2;
  const lowestPossible = rowCount - MAX_ROWS;
  return Math.max(0, Math.min(centred, lowestPossible));
}

/** Makes the boxes of one row, and notes in `boxesByNodeId` which box stands for each member. */
function makeBoxes(members: WorkflowNode[], row: number, boxesByNodeId: Map<string, Box>): Box[] {
  // A row that overflows gives one place to the box for the rest.
  const room = members.length > MAX_PER_ROW ? MAX_PER_ROW - 1 : MAX_PER_ROW;
  const withOwnBox = new Set(mostPressingFirst(members).slice(0, room));
  const rest: Box = { key: `rest of ${row}`, count: 0, row, column: 0, parents: [] };
  const boxes: Box[] = [];
  for (const node of members) {
    if (withOwnBox.has(node)) {
      const box: Box = { key: node.id, node, count: 1, row, column: 0, parents: [] };
      boxes.push(box);
      boxesByNodeId.set(node.id, box);
    } else {
      rest.count += 1;
      boxesByNodeId.set(node.id, rest);
    }
  }
  if (rest.count > 0) boxes.push(rest);
  return boxes;
}

/**
 * Fills in each box's parents.
 * A grouping node has no box, so the lines into it pass on to its children.
 */
function connectBoxes(parentsFirst: WorkflowNode[], boxesByNodeId: Map<string, Box>): void {
  const incomingByNodeId = new Map<string, Set<Box>>();

  function addLines(from: Box, childIds: string[]): void {
    for (const childId of childIds) {
      const incoming = incomingByNodeId.get(childId) ?? new Set<Box>();
      incoming.add(from);
      incomingByNodeId.set(childId, incoming);
    }
  }

  for (const node of parentsFirst) {
    const incoming = incomingByNodeId.get(node.id) ?? [];
    const box = boxesByNodeId.get(node.id);
    if (isGrouping(node)) {
      for (const from of incoming) addLines(from, node.children);
    } else if (box) {
      box.parents = [...new Set([...box.parents, ...incoming])];
      addLines(box, node.children);
    }
  }
}

/** Orders a row so that few lines cross, and centres it. The rows above must have their columns. */
function assignColumns(boxes: Box[]): void {
  boxes.sort((a, b) => preferredColumn(a) - preferredColumn(b));
  const middle = (boxes.length - 1) / 2;
  for (const [index, box] of boxes.entries()) {
    box.column = index - middle;
  }
}

/** Puts a box below the middle of its parents, and the box for the rest at the far right. */
function preferredColumn({ node, parents }: Box): number {
  if (!node) return MAX_PER_ROW;
  if (parents.length === 0) return 0;
  const sum = parents.reduce((total, parent) => total + parent.column, 0);
  return sum / parents.length;
}
