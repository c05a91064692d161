import fc from 'fast-check';
import { expect, it } from 'vitest';
import { inSlices } from '../../common/slices.js';
import { memoryStore } from '../stores/memory.js';
import { Codec } from './codec.js';
import { Log } from './log.js';

async function open(store) {
  const stored = await store.open('log');
  const log = await inSlices(new Log(new Codec()).read('The log', await stored.read()));
  const save = async (target = stored) => {
    const cut = await inSlices(log.cut());
    if (cut) await log.commit(cut, target);
    return cut;
  };
  return { log, save, table: (name) => log.state.of('namespace').table(name, name === 'lists') };
}

const read = async (store) => (await store.open('log')).read();
const contents = (table) => [...table.rows()].map(({ key, value }) => [key, value]);
const refusing = {
  append: () => Promise.reject(new Error('full')),
  replace: () => Promise.reject(new Error('full')),
};

it('restores the rows of the last checkpoint in order, whatever came before', async () => {
  const key = fc.constantFrom('a', '1', 1, 1n, null, ['a', 1], '\0[1"a,1]', '__proto__');
  const name = fc.constantFrom('lists', 'values', 7);
  const step = fc.oneof(
    {
      weight: 4,
      arbitrary: fc.tuple(fc.constantFrom('set', 'push'), name, key, fc.constantFrom(0, 1, 2, 600, 9000)),
    },
    fc.tuple(fc.constantFrom('delete', 'delete', 'drop'), name, key),
    { weight: 2, arbitrary: fc.tuple(fc.constantFrom('save', 'save', 'fail', 'restart')) },
  );
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 40, size: 'max' }), async (steps) => {
      const store = memoryStore();
      let live = await open(store);
      let model = { lists: [], values: [], 7: [] };
      let saved = structuredClone(model);
      for (const [action, table, rowKey, length] of [...steps, ['save'], ['restart']]) {
        const entry = model[table]?.find(
          ([other]) => other === rowKey || (Array.isArray(other) && Array.isArray(rowKey)),
        );
        const items = Array.from({ length }, (_, index) => index);
        if (action === 'push' && entry) {
          entry[1].push(...items);
          live
            .table(table)
            .get(rowKey)
            .push(...items);
          live.table(table).touch(live.table(table).row(rowKey));
        } else if (action === 'set' || action === 'push') {
          if (entry) entry[1] = [...items];
          else model[table].push([rowKey, [...items]]);
          live.table(table).set(rowKey, items);
        } else if (action === 'delete') {
          model[table] = model[table].filter((other) => other !== entry);
          live.table(table).delete(rowKey);
        } else if (action === 'drop') {
          model[table] = [];
          live.log.state.of('namespace').drop(table);
        } else if (action === 'fail') await live.save(refusing).catch(() => {});
        else if (action === 'save') {
          await live.save();
          saved = structuredClone(model);
        } else {
          live = await open(store);
          model = structuredClone(saved);
          const digest = (rows) => rows.map(([each, list]) => [each, list.join()]);
          for (const each of ['lists', 'values', 7])
            expect(digest(contents(live.table(each)))).toEqual(digest(model[each]));
        }
      }
    }),
    { numRuns: 60 },
  );
});

it('restores the state at the cut, whatever changed while the checkpoint was being prepared', async () => {
  const name = fc.constantFrom('lists', 'values', 'slots');
  // A row of 9,000 items fills a chunk, and so gives the changes a moment to come in.
  const change = fc.tuple(
    fc.constantFrom('set', 'set', 'push', 'push', 'delete', 'drop'),
    name,
    fc.nat(4),
    fc.constantFrom(1, 300, 9000),
  );
  const changes = fc.array(change, { maxLength: 4 });
  const checkpoint = fc.record({
    before: fc.array(change, { minLength: 3, maxLength: 10 }),
    meanwhile: fc.array(changes, { minLength: 2, maxLength: 8 }),
    isBase: fc.boolean(),
  });
  let interleaved = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(checkpoint, { minLength: 1, maxLength: 3 }), async (checkpoints) => {
      const store = memoryStore();
      const { log, save } = await open(store);
      const tableOf = ({ state }, table) =>
        state.of('namespace').table(table, table === 'slots' ? [0] : table === 'lists');
      let stamp = 0;
      const apply = ([action, table, key, length]) => {
        const rows = tableOf(log, table);
        const [row, items] = [rows.row(key), Array(length).fill(100 + stamp++)];
        if (action === 'drop') log.state.of('namespace').drop(table);
        else if (action === 'delete') rows.delete(key);
        else if (action === 'set' || !row) rows.set(key, table === 'slots' ? [items, stamp] : items);
        else {
          (table === 'slots' ? row.value[0] : row.value).push(...items);
          rows.touch(row);
        }
      };
      const digest = (of) =>
        JSON.stringify(['lists', 'values', 'slots'].map((table) => contents(tableOf(of, table))));
      for (const { before, meanwhile, isBase } of checkpoints) {
        before.forEach(apply);
        if (isBase) log.invalidate();
        const gaps = meanwhile.values();
        for (const _ of log.prepare()) interleaved += gaps.next().value?.map(apply).length ?? 0;
        await save();
        expect(digest((await open(store)).log) === digest(log)).toBe(true);
      }
    }),
    { numRuns: 150 },
  );
  expect(interleaved).toBeGreaterThan(300);
});

it('leaves the cut only a few rows of a large state that changes all the while', async () => {
  const store = memoryStore();
  const { log, save, table } = await open(store);
  for (let key = 0; key < 60_000; key++) table('values').set(key, 0);
  let changed = 0;
  for (const _ of log.prepare())
    for (const last = changed + 1000; changed < last; changed++)
      table('values').set((changed * 7919) % 60_000, changed);
  expect(changed).toBeGreaterThan(15_000);
  expect(log.state.changes).toBeLessThanOrEqual(2000);
  await save();
  expect(contents((await open(store)).table('values'))).toEqual(contents(table('values')));
});

it('ends a base, in the order of the rows, while they are deleted, set again and outgrown', async () => {
  const store = memoryStore();
  const { log, save, table } = await open(store);
  const values = table('values');
  const text = 'x'.repeat(100);
  for (let key = 0; key < 3000; key++) values.set(key, text);
  await save();
  log.invalidate();
  let step = 0;
  for (const _ of log.prepare()) {
    expect(step).toBeLessThan(50_000);
    for (const last = step + 400; step < last; step++) {
      values.delete((step * 7919) % 3000);
      if (step % 3 > 0) values.set((step * 7919) % 3000, `${step}${text}`);
      if (step < 2000) values.set(3000 + step, text);
    }
  }
  expect(step).toBeGreaterThan(3000);
  await save();
  expect(contents((await open(store)).table('values'))).toEqual(contents(values));
});

it('stays within three times its live state as that churns and shrinks', async () => {
  const store = memoryStore();
  const { save, table } = await open(store);
  const values = table('values');
  const check = async () => {
    await save();
    expect((await read(store)).join('').length).toBeLessThan(3 * JSON.stringify(contents(values)).length);
  };
  for (let key = 0; key < 2000; key++) values.set(key, key < 5 ? 'x'.repeat(100_000) : `value ${key}`);
  await check();
  for (let key = 0; key < 5; key++) values.delete(key);
  await check();
  for (let round = 0; round < 30; round++) {
    for (let key = 5; key < 500; key++) values.set(key, `round ${round}`);
    await check();
  }
});

it('writes the same for one change whether it has ten rows or ten thousand', async () => {
  const sizes = [];
  for (const rows of [10, 10_000]) {
    const { save, table } = await open(memoryStore());
    for (let key = 0; key < rows; key++) table('values').set(key, 0);
    await save();
    table('values').set(3, 1);
    table('values').set('brief', 1);
    table('values').delete('brief');
    sizes.push((await save()).chunks.map((chunk) => chunk.replace(/^.*? last /, '')));
    expect(await save()).toBeUndefined();
  }
  expect(sizes).toEqual([['[["namespace","values","set",[3,1]]]'], ['[["namespace","values","set",[3,1]]]']]);
});

it('drops a checkpoint whose last chunk is missing, and refuses a gap or a cut base', async () => {
  const store = memoryStore();
  const { save, table } = await open(store);
  for (let key = 0; key < 10; key++) table('values').set(key, 'x'.repeat(40_000));
  const base = (await save()).chunks;
  for (const key of [0, 1]) table('values').set(key, 'y'.repeat(40_000));
  const delta = (await save()).chunks;

  const restore = (chunks) => inSlices(new Log(new Codec()).read('The log', chunks));
  const torn = await restore([...base, ...delta.slice(0, -1)]);
  expect(torn.state.of('namespace').table('values').get(0)[0]).toBe('x');
  torn.state.of('namespace').table('values').set(0, 'z');
  expect((await inSlices(torn.cut())).isBase).toBe(true);
  for (const chunks of [base.slice(0, -1), base.slice(1), [...base, ...delta.slice(1)], delta]) {
    await expect(restore(chunks)).rejects.toMatchObject({ code: 'STORE_DAMAGED' });
  }
});

it('writes only the new items of a list beside other parts, and stays compact as those are rewritten', async () => {
  const store = memoryStore();
  let live = await open(store);
  const model = ['', [], []];
  const sizes = [];
  for (let round = 0; round < 400; round++) {
    if (round % 150 === 149) live = await open(store);
    const table = live.log.state.of('namespace').table('slots', [1, 2]);
    const row = table.row('k') ?? table.insert('k', structuredClone(model));
    for (const parts of [row.value, model]) {
      parts[0] = `${round}`.repeat(100);
      parts[1].push(new Date(round));
      if (round % 7 === 6) parts[2].push(round, undefined);
    }
    table.touch(row);
    sizes.push((await live.save()).bytes);
    expect((await read(store)).join('').length).toBeLessThan(5000 + 3 * JSON.stringify(model).length);
  }
  expect(contents((await open(store)).table('slots'))).toEqual([['k', model]]);
  expect(sizes.filter((size) => size > 500).length).toBeLessThan(25);
});
