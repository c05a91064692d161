// The steps of the second stored fixture, in the manner of operators.js: add steps, and leave these as they are.
import { map, pipe, reduce } from 'rxjs';
import * as t from 'tidemark';

const nOf = (row) => row.n;

/** Rows that are updated, and deleted by a 0. */
const rows = (id) =>
  pipe(
    map(({ value }) => value),
    t.keyBy(({ ts }) => ts % 59),
    t.toTable({ id: `${id} rows`, remove: ({ n }) => n === 0 }),
  );

const onRows = (step) => (keyed$, options) => keyed$.pipe(rows(options.id), step(options, keyed$));

const lookingUp = (more) => (keyed$, options) =>
  keyed$.pipe(
    t.lookup(
      keyed$.pipe(rows(options.id)),
      ({ value }) => value.n,
      ({ value }, row) => [value.ts, row?.ts],
      { ...more, ...options },
    ),
  );

/** The first deltas after a restart are the whole table, so only what they come to is the same. */
function applyDeltas(table, changes) {
  for (const { key, after } of changes) {
    if (after) table[key] = after;
    else delete table[key];
  }
  return table;
}

export const TABLE_STEPS = {
  toTable: (keyed$, options) => keyed$.pipe(t.toTable({ keep: 40, ...options })),
  'toTable of sessions': (keyed$, options) =>
    keyed$.pipe(
      t.windowBy(t.session(12), t.count(), { id: `${options.id} windows`, trigger: t.countTrigger(1) }),
      t.toTable(options),
    ),
  groupRows: onRows((options) =>
    pipe(
      t.filterRows(({ n }) => n !== 3),
      t.mapRows(({ n, ts }) => ({ n, isEven: ts % 2 === 0 })),
      t.groupRows(({ isEven }) => isEven, t.combine({ sum: t.sum(nOf), max: t.max(nOf) }), options),
    ),
  ),
  joinRows: onRows((options, keyed$) =>
    t.joinRows(
      keyed$.pipe(rows(`${options.id} right`)),
      { left: nOf, right: (_, key) => key },
      (left, right) => [left?.ts, right?.ts],
      { kind: 'full', ...options },
    ),
  ),
  topRows: onRows((options) => t.topRows(2, (a, b) => b.n - a.n, { per: ({ ts }) => ts % 2, ...options })),
  lookup: lookingUp({}),
  'lookup asOf': lookingUp({ asOf: true }),
  toDeltas: onRows((options) => pipe(t.toDeltas({ every: 0, ...options }), reduce(applyDeltas, {}))),
  tableOf: (keyed$, options) =>
    keyed$.pipe(
      map(({ value: { ts, n } }) => ({
        time: ts,
        changes: [{ schema: 's', table: 't', op: 'update', key: n, oldKey: n, row: { ts } }],
      })),
      t.tableOf('t', options),
    ),
  alertWhen: (keyed$, options) => keyed$.pipe(t.alertWhen(({ n }) => n > 0, { for: 15, ...options })),
  funnel: (keyed$, options) =>
    keyed$.pipe(t.funnel({ low: ({ n }) => n < 4, high: ({ n }) => n > 5 }, { ttl: 20, ...options })),
  fillWindows: (keyed$, options) =>
    keyed$.pipe(
      t.windowBy(t.tumbling(5), t.count(), { id: `${options.id} windows` }),
      t.fillWindows(t.tumbling(5), 0, { keep: 40, ...options }),
    ),
  partitions: (keyed$, { id }) =>
    keyed$.pipe(
      t.withWatermark({
        id: `${id} time`,
        timestamp: ({ value }) => value.ts,
        maxDelay: 6,
        partition: ({ value }) => value.n % 3,
      }),
      t.windowBy(t.tumbling(10), t.count(), { id }),
    ),
  session: (keyed$, options) => keyed$.pipe(t.windowBy(t.session(12), t.count(), options)),
};
