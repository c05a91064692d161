import fc from 'fast-check';
import { of } from 'rxjs';
import { tableOf, toView } from 'tidemark';
import { expect, it, vi } from 'vitest';
import { restartable } from './support/restartable.js';
import { observe } from './support/streams.js';

const on = (table, ...changes) => ({
  time: 0,
  changes: changes.map((change) => ({ schema: 's', table, ...change })),
});
const key = fc.nat(4).map((n) => (n < 3 ? n : [n, 'x']));
const row = fc.record({ n: fc.nat(2), body: fc.constantFrom('a', 'b') }, { noNullPrototype: true });
const write = fc.record({
  op: fc.constantFrom('insert', 'update', 'partial', 'delete', 'truncate'),
  key,
  oldKey: key,
  row,
});
const step = fc.oneof(
  { weight: 4, arbitrary: fc.array(write, { maxLength: 4 }).map((writes) => ({ writes })) },
  // What the log missed, then a snapshot that may be cut off once.
  fc.record({
    missed: fc.array(write, { maxLength: 3 }),
    cutAt: fc.option(fc.nat(5)),
    restartsAt: fc.nat(8),
  }),
  fc.constant({ restarts: true }),
);

/** Does a write to the model of the database, and gives what its log would say. */
function execute(database, { op, key, oldKey, row }) {
  const old = database.get(String(oldKey));
  if (op === 'truncate') return (database.clear(), [{ op }]);
  if (op === 'delete') return database.delete(String(key)) ? [{ op, key }] : [];
  if (op === 'insert' || !old) return (database.set(String(key), { key, row }), [{ op: 'insert', key, row }]);
  database.delete(String(oldKey));
  database.set(String(key), { key, row: op === 'partial' ? { ...row, body: old.row.body } : row });
  const partial = op === 'partial' && { row: { ...row, body: undefined }, unchanged: ['body'] };
  return [{ op: 'update', key, oldKey, row, ...partial }];
}

it('equals the database after each transaction, and stands still during a later snapshot, over restarts', () =>
  fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 12 }), async (steps) => {
      const run = await restartable((db$) => db$.pipe(tableOf('t', { id: 't' })));
      const database = new Map();
      const push = (...changes) => run.left.push(on('t', ...changes), 0);
      let isFirst = true;
      for (const { writes, missed, cutAt, restartsAt, restarts } of [{ missed: [], cutAt: null }, ...steps]) {
        if (restarts) await run.restart();
        if (writes) {
          push(...writes.flatMap((each) => execute(database, each)));
          run.left.push(on('other', { op: 'truncate' }), 0);
        }
        if (missed) {
          const snapshot = () => [
            { op: 'snapshotStart' },
            { op: 'truncate' },
            ...[...database.values()].map((entry) => ({ op: 'read', ...entry })),
          ];
          const emitted = run.values.length;
          if (cutAt !== null) push(...snapshot().slice(0, cutAt));
          for (const each of missed) execute(database, each);
          for (const [index, change] of snapshot().entries()) {
            push(change);
            if (index === restartsAt) await run.restart();
          }
          if (!isFirst) expect(run.values).toHaveLength(emitted);
          push({ op: 'snapshotEnd' });
          isFirst = false;
        }

        const mirror = new Map();
        for (const { key, before, after } of run.values) {
          expect(before).toEqual(mirror.get(String(key))?.row);
          expect(after).not.toEqual(before);
          if (after) mirror.set(String(key), { key, row: after });
          else mirror.delete(String(key));
        }
        expect(mirror).toEqual(database);
      }
      await run.job.close();
    }),
    { numRuns: 60 },
  ));

it('forgets a row, also from a snapshot that is under way', async () => {
  const run = await restartable((db$) => db$.pipe(tableOf('t', { id: 't' })));
  const reads = [1, 2].map((id) => ({ op: 'read', key: id, row: { id } }));
  run.left.push(
    on('t', { op: 'snapshotStart' }, ...reads, { op: 'snapshotEnd' }, { op: 'snapshotStart' }, ...reads),
    0,
  );
  await run.job.forget((key) => key === 1);
  run.left.push(on('t', { op: 'snapshotEnd' }), 0);
  expect(run.values.slice(2)).toEqual([{ key: 1, before: { id: 1 } }]);
  expect([run.job.get('t', 1), run.job.get('t', 2)]).toEqual([undefined, { id: 2 }]);
});

it('gives its rows to a view that a later release adds', async () => {
  const table = (db$) => db$.pipe(tableOf('t', { id: 't' }));
  const run = await restartable(table);
  run.left.push(on('t', { op: 'insert', key: 1, row: { id: 1 } }), 0);
  await run.restart({ pipeline: (db$) => table(db$).pipe(toView({ id: 'view' })) });
  await run.job.checkpoint();
  expect(run.values.at(-1)).toEqual([{ key: 1, value: { id: 1 } }]);
});

it('warns of a table that its source does not follow', () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  observe(of(on('orders', { op: 'snapshotStart' })).pipe(tableOf('ordres')));
  expect(warn).toHaveBeenCalledWith(
    expect.stringContaining('"ordres" is not among its source\'s tables, ["orders"]'),
  );
});

it('refuses a name that two schemas have, and input that is no transaction', () => {
  const both = on('t', { op: 'truncate' }, { op: 'truncate', schema: 'archive' });
  expect(observe(of(both).pipe(tableOf('t'))).error.message).toContain('Name one, as "s.t"');
  expect(observe(of(both).pipe(tableOf('archive.t'))).completed).toBe(true);
  expect(observe(of({ id: 1 }).pipe(tableOf('t'))).error.message).toContain('needs the transactions of');
});
