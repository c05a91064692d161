import type { JobNode } from '../../../job/topology/graph.js';

export interface Place {
  column: number;
  row: number;
}

/**
 * Puts each node to the right of its inputs, and lets each branch have a row. The map is in reading order, in which a
 * node follows its inputs.
 */
export function layOut(nodes: readonly JobNode[]): Map<string, Place> {
  const names = new Set(nodes.map(({ name }) => name));
  const inputsOf = ({ inputs }: JobNode): string[] => inputs.filter((name) => names.has(name));
  const places = new Map<string, Place>();
  let rows = 0;

  function place(node: JobNode, row: number): void {
    const column = Math.max(-1, ...inputsOf(node).map((name) => (places.get(name) as Place).column)) + 1;
    places.set(node.name, { column, row });
    let isFirst = true;
    for (const next of nodes) {
      const isDue = next.inputs.includes(node.name) && inputsOf(next).every((name) => places.has(name));
      if (!isDue || places.has(next.name)) continue;
      place(next, isFirst ? row : rows++);
      isFirst = false;
    }
  }

  for (const node of nodes) if (inputsOf(node).length === 0) place(node, rows++);
  // An id that is used again by another pipeline can close a circle.
  for (const { name } of nodes) if (!places.has(name)) places.set(name, { column: 0, row: rows++ });
  return places;
}
