import fc from 'fast-check';
import { expect, it } from 'vitest';
import { inSlices } from '../../common/slices.js';
import { Codec } from '../checkpoint/codec.js';
import { HeapTables } from '../heap/tables.js';
import { indexOn } from '../indexes.js';
import { PagedCheckpoints } from './paged-checkpoints.js';

/** A disk in memory, which can be made to refuse writes. */
function diskOn(records = new Map()) {
  const nothing = async () => {};
  const disk = {
    records,
    isFull: false,
    reads: 0,
    get: (key) => (disk.reads++, records.get(key)),
    keys: (start, end, limit) =>
      [...records.keys()]
        .filter((key) => key >= start && key < end)
        .sort((a, b) => (a < b ? -1 : 1))
        .slice(0, limit),
    write(batch) {
      if (disk.isFull) throw new Error('full');
      for (const [key, value] of batch) {
        if (value === undefined) records.delete(key);
        else records.set(key, value);
      }
    },
    ...Object.fromEntries(['sync', 'verify', 'compact', 'scrub', 'close'].map((name) => [name, nothing])),
  };
  return disk;
}

async function opened(disk, cache, backlog = Infinity) {
  const checkpoints = new PagedCheckpoints(new Codec(), {
    open: async () => disk,
    where: 'It',
    cache,
    backlog,
  });
  await checkpoints.open();
  await checkpoints.restore();
  const chores = [];
  checkpoints.attach({ between: (chore) => chores.push(chore) });
  return {
    checkpoints,
    tables: checkpoints.state.of('test'),
    endTurn: () => chores.splice(0).forEach((chore) => chore()),
    cut: () => inSlices(checkpoints.cut()),
  };
}

/** A table with an index, and a timer queue. */
function operatorOn(tables) {
  const fired = [];
  const timers = tables.timers('timers', (key, time) => fired.push([key, time]), String);
  const open = () => {
    const rows = tables.table('rows');
    return [
      rows,
      indexOn(
        rows,
        'group',
        (n) => n % 2,
        (n) => n % 17,
      ),
    ];
  };
  let [rows, index] = open();
  const keysOf = (found) => Array.from(found, (row) => row?.key);
  const each = {
    set(key, n) {
      const row = rows.row(key);
      if (!row) return rows.insert(key, n);
      rows.update(row, n);
      rows.move(row);
    },
    delete: (key) => (rows.delete(key), timers.delete(key)),
    time: (key, n) => timers.set(key, n % 50),
    fire: () => timers.next() === undefined || timers.fireNext(),
  };
  return {
    act({ kind, from, length, n }) {
      if (kind === 'drop') [rows, index] = (tables.drop('rows'), open());
      else for (let key = from; key < from + length; key++) each[kind](key, key * n);
      return fired.splice(0);
    },
    look: ({ n }) => ({
      rows: Array.from(rows.rows(), ({ key, value }) => [key, value]),
      figures: [rows.size, rows.lastKey(), index.size, index.count(0), timers.size, timers.next()],
      groups: [...index.keys()].sort((a, b) => a - b),
      ends: keysOf([index.first(0, n), index.last(0, n), index.first(1), index.last(1)]),
      range: keysOf(index.range(n % 2, n - 5, n)),
    }),
  };
}

const step = fc.record({
  kind: fc.constantFrom('set', 'set', 'set', 'delete', 'delete', 'time', 'time', 'fire', 'drop'),
  from: fc.nat(200),
  length: fc.nat(200),
  n: fc.nat(20),
  next: fc.constantFrom('turn', 'turn', 'cut', 'commit', 'crash', 'full', 'room'),
});

it('gives what the heap gives, and after a crash what it gave at the last cut that was committed', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(step, { maxLength: 25, size: 'max' }),
      fc.constantFrom(1, 40, 500),
      async (steps, cache) => {
        let disk = diskOn();
        let life = await opened(disk, cache);
        let [paged, heap] = [life.tables, new HeapTables()].map(operatorOn);
        let [done, saved, pending] = [[], [], undefined];
        for (const each of steps) {
          expect(paged.act(each)).toEqual(heap.act(each));
          done.push(each);
          life.endTurn();
          if (each.next === 'full' || each.next === 'room') disk.isFull = each.next === 'full';
          // A cut is committed a step later at the earliest, or never.
          if (each.next === 'commit' && pending) {
            const { cut, steps: covered } = pending;
            await cut?.commit().then(() => (saved = covered), String);
          }
          if (each.next === 'cut' || each.next === 'commit')
            pending = { cut: await life.cut(), steps: [...done] };
          if (each.next === 'crash') {
            life = await opened((disk = diskOn(new Map(disk.records))), cache);
            [paged, heap] = [life.tables, new HeapTables()].map(operatorOn);
            [done, pending] = [[...saved], undefined];
            for (const earlier of done) heap.act(earlier);
          }
          expect(JSON.stringify(paged.look(each))).toBe(JSON.stringify(heap.look(each)));
        }
      },
    ),
    { numRuns: 40 },
  ));

it('fires timers with a constant number of reads for each, and leaves no record of them', async () => {
  const disk = diskOn();
  const { tables, endTurn, cut } = await opened(disk, 200);
  const fired = [];
  const timers = tables.timers('timers', (key) => fired.push(key), String);
  // Enough for a tree of three levels.
  for (let key = 0; key < 6000; key++) endTurn(timers.set(key, key));
  disk.reads = 0;
  while (timers.next() !== undefined) timers.fireNext();
  expect(fired).toEqual(Array.from({ length: 6000 }, (_, key) => key));
  expect(disk.reads).toBeLessThan(6000 * 1.1);
  await (await cut()).commit();
  expect(new Set(disk.records.keys())).toEqual(new Set(['catalog', 'head']));
});

it('lets go of the rows that a cursor has passed, within one turn', async () => {
  const disk = diskOn();
  const { tables, cut } = await opened(disk, 20);
  for (let key = 0; key < 500; key++) tables.table('rows').insert(key, [key]);
  await (await cut()).commit();
  const restored = (await opened(disk, 20)).tables.table('rows');
  const [first] = Array.from(restored.rows());
  expect([restored.row(0) === first, restored.get(0)]).toEqual([false, [0]]);
});

it.each([
  ['rows', false, () => undefined, (_, item) => item],
  ['items of lists', true, () => [], (list, item) => (list.push(item), list)],
  ['items of lists in slots', [1], () => [0, []], (parts, item) => (parts[1].push(item), parts)],
])(
  'counts large %s against the cache before any checkpoint has weighed them',
  async (_, lists, create, add) => {
    const disk = diskOn();
    const { tables, endTurn } = await opened(disk, 1000);
    const table = tables.table('rows', lists);
    for (let key = 0; key < 300; key++) {
      const row = table.insert(key, create());
      endTurn(table.update(row, add(row.value, 'x'.repeat(12_800))));
    }
    // The cache holds ten of them, and a batch on its way to the disk forty.
    expect(disk.records.size).toBeGreaterThan(240);
  },
);

it('builds an index anew if the rows have changed in a run that did not declare it', async () => {
  const disk = diskOn();
  const run = async (work) => {
    const { tables, cut } = await opened(disk, 4);
    const result = work(tables.table('rows'));
    await (await cut())?.commit();
    return result;
  };
  const find = (table) =>
    table
      .index('value', (value) => value)
      .range('b')
      .map(({ key }) => key);
  await run((table) => [table.set(1, 'a'), table.set(2, 'b'), find(table)]);
  await run((table) => [table.set(1, 'b'), table.delete(2)]);
  expect(await run(find)).toEqual([1]);
});

it('fails for good once a disk that takes no writes has left more in memory than it may', async () => {
  const disk = diskOn();
  const { tables, endTurn, cut } = await opened(disk, 4, 10_000);
  const fill = (from, to) => {
    for (let key = from; key < to; key++) endTurn(tables.table('rows').set(key, key));
  };
  fill(0, 10);
  await (await cut()).commit();
  disk.isFull = true;
  expect(() => fill(10, 1000)).toThrow('no more changes fit in memory: Error: full');
  disk.isFull = false;
  await expect(cut()).rejects.toMatchObject({ code: 'STORE_FAILED' });
  expect((await opened(disk, 4)).tables.table('rows').size).toBe(10);
});
