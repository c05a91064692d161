import { Subject } from 'rxjs';
import { toTable, toView } from 'tidemark';
import { observe } from './streams.js';

/** A table to write to by hand. A row that is left out deletes. */
export function handTable(options) {
  const row$ = new Subject();
  return {
    row$,
    table$: row$.pipe(toTable(options)),
    set: (key, value) => row$.next({ key, value }),
  };
}

/** Subscribes to a view of a table. The result gives its present rows as `[key, value]`, or throws its error. */
export function watch(table$, options) {
  const seen = observe(table$.pipe(toView({ every: 0, ...options })));
  return () => {
    if (seen.error) throw seen.error;
    return pairs(seen.values.at(-1) ?? []);
  };
}

export const pairs = (rows) => rows.map(({ key, value }) => [key, value]);

/** Changes as `[key, before, after]`. */
export const triples = (changes) => changes.map(({ key, before, after }) => [key, before, after]);
