import type { Topology } from './topology.js';

/** A source or a stateful operator. */
export interface JobNode {
  /** Unique in the job, as `'source clicks'`, `'time clicks'` or `'operator totals'`. */
  name: string;
  /** `'source'`, or the operator's function, as `'windowBy'`. */
  type: string;
  /** A `withWatermark` or `withProcessingTime` may have none. */
  id: string | undefined;
  /** What its state means, where `type` does not say it all, as `'windowBy tumbling(60000)'`. */
  kind: string | undefined;
  /** The names of the nearest nodes upstream. */
  inputs: string[];
}

export interface JobGraph {
  name: string;
  /** In no promised order. */
  nodes: JobNode[];
}

export function nodesOf({ known, operators, retired }: Topology): JobNode[] {
  return [...known].flatMap((name) => {
    const { definition, lineage } = operators.get(name) ?? retired.get(name) ?? {};
    const id = definition ? definition.options.id : name.split(/^source /)[1];
    const inputs = [...(lineage?.parents ?? [])];
    return definition || id
      ? { name, type: definition?.name ?? 'source', id, kind: definition?.kind, inputs }
      : [];
  });
}
