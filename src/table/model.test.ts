// Random pipelines of table operators, against working each answer out from nothing.
import fc from 'fast-check';
import { concat, filter, from, map, mergeMap, share, Subject } from 'rxjs';
import {
  combine,
  count,
  createJob,
  filterRows,
  groupRows,
  joinRows,
  keyBy,
  mapRows,
  max,
  sum,
} from 'tidemark';
import { toDeltas, topRows, toTable, toView } from 'tidemark';
import { expect, it } from 'vitest';
import { faulty } from '../../test/support/jobs.js';
import { observe } from '../../test/support/streams.js';

// Every operator gives rows of the form { g, v }, so that any can follow any.
const row = fc.record({ g: fc.constantFrom(0, 1, 2, null), v: fc.integer({ min: -3, max: 6 }) });
const write = fc.record({
  table: fc.nat(1),
  id: fc.nat(11),
  row: fc.option(row, { nil: undefined, freq: 4 }),
});
const transaction = fc.array(write, { maxLength: 6 });
const step = fc.record({
  type: fc.constantFrom('filter', 'map', 'group', 'join', 'join', 'top'),
  // How many tables back each input lies.
  inputs: fc.tuple(fc.nat(1), fc.nat(3)),
  kind: fc.constantFrom('inner', 'left', 'right', 'full'),
  n: fc.integer({ min: 1, max: 3 }),
  isPer: fc.boolean(),
});
const plan = fc
  .array(step, { minLength: 1, maxLength: 5 })
  .filter((steps) => steps.filter(({ type }) => type === 'join').length < 3);

const passes = ({ v }) => v % 3 !== 0;
const halved = ({ g, v }) => ({ g, v: v >> 1 });
const groupOf = ({ g }) => g ?? 'none';
const summary = ({ n, total, most }, group) => ({ g: group === 'none' ? null : n % 3, v: total + most });
const joined = (left, right) => ({
  g: right ? right.v % 3 || 0 : left.g,
  v: (left?.v ?? 7) - (right?.v ?? 5),
});
const byValue = (a, b) => b.v - a.v;

const text = JSON.stringify;
const inputsOf = (tables, { inputs }) => inputs.map((back) => tables.at(-1 - (back % tables.length)));

function build(transaction$, steps, named) {
  const write$ = transaction$.pipe(mergeMap((writes) => writes));
  const tables = [0, 1].map((table) =>
    write$.pipe(
      filter((change) => change.table === table),
      keyBy(({ id }) => id),
      map(({ key, value }) => ({ key, value: value.row })),
      toTable(named(`table ${table}`)),
    ),
  );
  for (const [index, { type, kind, n, isPer, ...rest }] of steps.entries()) {
    const [left$, right$] = inputsOf(tables, rest);
    const id = named(`step ${index}`);
    const metrics = combine({ n: count(), total: sum(({ v }) => v), most: max(({ v }) => v) });
    const operators = {
      filter: [filterRows(passes)],
      map: [mapRows(halved)],
      group: [groupRows(groupOf, metrics, id), mapRows(summary)],
      join: [joinRows(right$, { left: ({ g }) => g, right: ({ g }) => g }, joined, { ...id, kind })],
      top: [topRows(n, byValue, { ...id, per: isPer ? groupOf : undefined })],
    };
    tables.push(left$.pipe(...operators[type]));
  }
  return tables.at(-1);
}

/** `null` first, then by type, then naturally; arrays part by part. */
function byKey(a, b) {
  if (Array.isArray(a) && Array.isArray(b)) return byKey(a[0], b[0]) || byKey(a[1], b[1]);
  const [x, y] = [a, b].map((key) => (key === null ? '' : typeof key));
  return x === y ? Number(a > b) - Number(a < b) : x.localeCompare(y);
}

const groupsOf = (rows, selector) =>
  [...new Set(rows.map(({ value }) => selector(value)))].map((key) => ({
    key,
    rows: rows.filter(({ value }) => selector(value) === key),
  }));

const naive = {
  filter: (rows) => rows.filter(({ value }) => passes(value)),
  map: (rows) => rows.map(({ key, value }) => ({ key, value: halved(value) })),
  group: (all) =>
    groupsOf(all, groupOf).map(({ key, rows }) => {
      const numbers = rows.map(({ value }) => value.v);
      const total = numbers.reduce((a, b) => a + b, 0);
      return { key, value: summary({ n: rows.length, total, most: Math.max(...numbers) }, key) };
    }),
  join(lefts, rights, { kind }) {
    const match = (a, b) => a.value.g !== null && a.value.g === b.value.g;
    const alone = (rows, others, side) =>
      [side, 'full'].includes(kind) ? rows.filter((a) => !others.some((b) => match(a, b))) : [];
    return [
      ...lefts.flatMap((a) => rights.filter((b) => match(a, b)).map((b) => [a, b])),
      ...alone(lefts, rights, 'left').map((a) => [a, undefined]),
      ...alone(rights, lefts, 'right').map((b) => [undefined, b]),
    ].map(([a, b]) => ({ key: [a?.key ?? null, b?.key ?? null], value: joined(a?.value, b?.value) }));
  },
  top(all, _, { n, isPer }) {
    const order = (a, b) => byValue(a.value, b.value) || byKey(a.key, b.key);
    return groupsOf(all, isPer ? groupOf : () => null)
      .flatMap(({ rows }) => rows.sort(order).slice(0, n))
      .sort(order);
  },
};

/** The answer before any transaction, and after each. Only a ranking promises an order. */
function answers(steps, transactions) {
  const bases = [new Map(), new Map()];
  const isRanked = [false, false];
  for (const { type, ...rest } of steps)
    isRanked.push(type === 'top' || (['filter', 'map'].includes(type) && inputsOf(isRanked, rest)[0]));
  const unordered = (rows) => rows.map((each) => text(each)).sort();
  const spell = (rows) => text(isRanked.at(-1) ? rows : unordered(rows));
  const all = [[], ...transactions].map((writes) => {
    for (const { table, id, row: value } of writes) bases[table].set(id, value);
    const tables = bases.map((base) =>
      [...base].filter(([, v]) => v).map(([key, value]) => ({ key, value })),
    );
    for (const each of steps) tables.push(naive[each.type](...inputsOf(tables, each), each));
    return tables.at(-1);
  });
  return { views: all.map(spell), tables: all.map((rows) => text(unordered(rows))), spell, unordered };
}

/** Applies batches of changes, each of which must start from what the table holds, and must change it. */
function replay(batches, table = new Map()) {
  return batches.map((changes) => {
    for (const { key, before, after } of changes) {
      expect(before).toEqual(table.get(text(key))?.value);
      expect(after).not.toEqual(before);
      if (after === undefined) table.delete(text(key));
      else table.set(text(key), { key, value: after });
    }
    return [...table.values()];
  });
}

const withoutRepeats = (list) => list.filter((item, index) => item !== list[index - 1]);

it.each(['hot', 'cold', 'shared'])(
  'shows the answer after each transaction and no other, from a %s source',
  (how) => {
    const property = fc.property(
      plan,
      fc.array(transaction, { size: 'medium', maxLength: 25 }),
      (steps, transactions) => {
        const subject = new Subject();
        const table$ = build(how === 'cold' ? from(transactions) : subject, steps, () => ({}));
        const result$ = how === 'shared' ? table$.pipe(share()) : table$;
        const [changes, views, deltas] = [
          result$,
          result$.pipe(toView({ every: 0 })),
          result$.pipe(toDeltas({ every: 0 })),
        ].map(observe);
        for (const writes of transactions) subject.next(writes);

        const { spell, unordered, ...expected } = answers(steps, transactions);
        expect([changes.error, views.error, deltas.error]).toEqual([undefined, undefined, undefined]);
        expect(withoutRepeats(['[]', ...views.values.map(spell)])).toEqual(withoutRepeats(expected.views));
        const replayed = replay(deltas.values).map((rows) => text(unordered(rows)));
        expect(withoutRepeats(['[]', ...replayed])).toEqual(withoutRepeats(expected.tables));
        expect(text(unordered(replay([changes.values])[0]))).toBe(expected.tables.at(-1));
      },
    );
    fc.assert(property, { numRuns: 60 });
  },
);

it('shows only whole transactions in a job, through checkpoints, restarts and crashes', async () => {
  const action = fc.oneof(
    { arbitrary: transaction, weight: 5 },
    fc.constantFrom('checkpoint', 'restart', 'crash'),
  );
  const property = fc.asyncProperty(
    plan,
    fc.array(action, { size: 'medium', maxLength: 30 }),
    async (steps, actions) => {
      const { spell, unordered, ...expected } = answers(steps, actions.filter(Array.isArray));
      const control = faulty();
      const log = [];
      let running;
      async function start() {
        const job = createJob('model', { store: control.restart(), checkpointEvery: Infinity });
        const live$ = new Subject();
        const transaction$ = job.replayable('log', (after = -1) => concat(log.slice(after + 1), live$));
        const table$ = build(transaction$, steps, (id) => ({ id }));
        const views = observe(table$.pipe(toView({ id: 'view', every: 0 })));
        const deltas = observe(table$.pipe(toDeltas({ id: 'deltas', every: 0 })));
        running = { job, live$, views, deltas, table: new Map() };
        await job.ready;
      }
      for (const each of ['restart', ...actions]) {
        if (Array.isArray(each)) {
          log.push({ value: each, offset: log.length });
          running.live$.next(log.at(-1));
        } else if (each === 'checkpoint') await running.job.checkpoint();
        else {
          if (each === 'restart') await running?.job.close();
          await start();
        }
        const views = running.views.values.splice(0).map(spell);
        const tables = replay(running.deltas.values.splice(0), running.table).map((rows) =>
          text(unordered(rows)),
        );
        // After a crash the job reads the log again from its checkpoint.
        const from = each === 'crash' ? 0 : log.length;
        for (const view of views) expect(expected.views.slice(from, log.length + 1)).toContain(view);
        for (const table of tables) expect(expected.tables.slice(from, log.length + 1)).toContain(table);
        running.view = views.at(-1) ?? running.view ?? '[]';
        expect(running.view).toBe(expected.views[log.length]);
        expect(text(unordered([...running.table.values()]))).toBe(expected.tables[log.length]);
      }
      await running.job.close();
    },
  );
  await fc.assert(property, { numRuns: 60 });
});
