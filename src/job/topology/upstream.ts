import type { Operator } from '../../core/runtime/job-link.js';

/** Those of `operators`, by namespace, that feed this one, each before its children. */
export function upstreamOf({ lineage }: Operator, operators: ReadonlyMap<string, Operator>): Operator[] {
  const parents = (lineage.parents ?? []).flatMap((namespace) => operators.get(namespace) ?? []);
  return [...new Set(parents.flatMap((parent) => [...upstreamOf(parent, operators), parent]))];
}
