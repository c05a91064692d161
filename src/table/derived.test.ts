// What the model test leaves out of groupRows, joinRows and topRows.
import fc from 'fast-check';
import { filter, map, of, share } from 'rxjs';
import { approxDistinct, collect, combine, count, distinctCount, filterRows, groupRows } from 'tidemark';
import { joinRows, mapRows, maxBy, mean, min, quantiles, sum, topN, topRows, toTable } from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { observe } from '../../test/support/streams.js';
import { handTable, triples, watch } from '../../test/support/tables.js';

describe('groupRows', () => {
  it('gives what each kind of aggregator makes of the present rows, in the order in which they joined', () => {
    const n = (row) => row.n;
    const all = combine({
      rows: collect(),
      mean: mean(n),
      min: min(n),
      best: maxBy(n),
      top: topN(3, n),
      kinds: distinctCount(n),
      about: approxDistinct(n),
      median: quantiles(n, [0.5]),
    });
    // Runs of keys, so that trees grow three levels high, and lose whole branches.
    const run = fc.record({
      from: fc.nat(150),
      length: fc.nat(90),
      group: fc.nat(1),
      n: fc.option(fc.nat(9), { freq: 3 }),
    });
    const property = fc.property(fc.array(run, { maxLength: 8 }), (runs) => {
      const { table$, set } = handTable();
      const rows = watch(table$.pipe(groupRows((row) => row.group, all)));
      const model = new Map();
      for (const { from, length, group, n: base } of runs) {
        for (let key = from; key < from + length; key++) {
          const row = base === null ? undefined : { key, group, n: (base * key) % 17 };
          set(key, row);
          if (model.get(key)?.group !== row?.group) model.delete(key);
          if (row) model.set(key, row);
        }
        const groups = [0, 1].map((key) => [key, [...model.values()].filter((row) => row.group === key)]);
        const expected = groups
          .filter(([, members]) => members.length > 0)
          .map(([key, members]) => [
            key,
            all.result(members.reduce((total, row) => all.add(total, row), all.create())),
          ]);
        expect(new Map(rows())).toEqual(new Map(expected));
      }
    });
    fc.assert(property, { numRuns: 12 });
  });

  it('keeps no trace in a sum of a huge number that has left', () => {
    const { table$, set } = handTable();
    const rows = watch(table$.pipe(groupRows(() => null, sum(Number))));
    for (let key = 0; key < 100; key++) set(key, key === 50 ? 1e300 : 0.25);
    set(50, undefined);
    expect(rows()).toEqual([[null, 24.75]]);
  });

  it('calls the aggregator a logarithmic number of times for a change, also after many rows have come and gone', () => {
    const step = vi.fn((a, b) => a + b);
    const { table$, set } = handTable();
    observe(table$.pipe(groupRows(() => null, { create: () => 0, add: step, merge: step, result: Number })));
    for (let key = 0; key < 3000; key++) set(key, 1);
    for (let key = 0; key < 2000; key++) set(key, undefined);
    step.mockClear();
    set(2500, 2);
    expect(step.mock.calls.length).toBeLessThanOrEqual(32);
  });

  it('refuses an aggregator without merge, and undefined as a group', () => {
    expect(() => groupRows(String, { ...count(), merge: undefined })).toThrow(/merge/);
    const table$ = of({ key: 1, value: {} }).pipe(toTable());
    expect(observe(table$.pipe(groupRows((row) => row.region, count()))).error.code).toBe('INVALID_KEY');
  });
});

describe('joinRows', () => {
  const itself = (row) => row.on;
  function joined(kind) {
    const [left, right] = [handTable(), handTable()];
    const join = (a, b) => `${a ? 'a' : '-'}${b ? 'b' : '-'}`;
    const table$ = left.table$.pipe(joinRows(right.table$, { left: itself, right: itself }, join, { kind }));
    return { left, right, seen: observe(table$), rows: watch(table$) };
  }

  it.each([null, undefined, [1, null], [undefined, 1]])('matches nothing by %j', (...parts) => {
    const on = parts.length > 1 ? parts : parts[0];
    const { left, right, rows } = joined('full');
    left.set('x', { on });
    right.set('y', { on });
    expect(rows()).toEqual([
      [['x', null], 'a-'],
      [[null, 'y'], '-b'],
    ]);
  });

  it('emits nothing for a row that goes from one unmatched key to another', () => {
    const { left, seen } = joined('left');
    for (const on of [1, 2, null]) left.set('x', { on });
    expect(triples(seen.values)).toEqual([[['x', null], undefined, 'a-']]);
  });

  it('matches rows whose own key is null, as those of a grand total', () => {
    const { left, right, rows } = joined('full');
    left.set(null, { on: 1 });
    right.set(null, { on: 1 });
    expect(rows()).toEqual([[[null, null], 'ab']]);
    left.set(null, undefined);
    expect(rows()).toEqual([[[null, null], '-b']]);
    left.set(null, { on: 2 });
    expect(rows).toThrow(/cannot tell them apart/);
  });

  it.each([
    [() => joinRows(undefined, { left: itself, right: itself }, String), /right\$/],
    [() => joinRows(of(), { left: itself }, String), /right must be a function/],
    [() => joinRows(of(), { left: itself, right: itself }, String, { kind: 'outer' }), /kind/],
  ])('throws when built as %s', (build, message) => {
    expect(build).toThrow(message);
  });
});

describe('topRows', () => {
  const byScore = (a, b) => b.score - a.score;

  it('orders equal rows by key, in whatever order they came', () => {
    for (const keys of [
      [10, 9, 2],
      [2, 10, 9],
    ]) {
      const { table$, set } = handTable();
      const rows = watch(table$.pipe(topRows(2, byScore)));
      for (const key of keys) set(key, { score: 1 });
      expect(rows().map(([key]) => key)).toEqual([2, 9]);
    }
  });

  it('lets a row leave before the next enters', () => {
    const { table$, set } = handTable();
    const seen = observe(table$.pipe(topRows(1, (a, b) => b - a)));
    for (const [key, score] of [
      ['a', 1],
      ['b', 2],
      ['b', 0],
    ])
      set(key, score);
    expect(triples(seen.values)).toEqual([
      ['a', undefined, 1],
      ['a', 1, undefined],
      ['b', undefined, 2],
      ['b', 2, undefined],
      ['a', undefined, 1],
    ]);
  });

  it('orders a view through other steps, even where those hide what it ranks by', () => {
    const { table$, set } = handTable();
    const name$ = table$.pipe(
      topRows(3, byScore),
      filterRows(Boolean),
      mapRows(({ name }) => name),
      map((change) => structuredClone(change)),
      filter(Boolean),
      share(),
    );
    const views = [watch(name$), watch(name$)];
    for (const [name, score] of [
      ['a', 2],
      ['b', 1],
      ['b', 3],
    ])
      set(name, { name, score });
    expect(views.map((rows) => rows().map(([, name]) => name))).toEqual([
      ['b', 'a'],
      ['b', 'a'],
    ]);
  });

  it('refuses what is no comparison', () => {
    expect(() => topRows(1, (row) => row.score)).toThrow(/two rows/);
    const table$ = of({ key: 1, value: 1 }, { key: 2, value: 2 }).pipe(toTable());
    expect(observe(table$.pipe(topRows(1, (a, b) => a > b))).error.message).toMatch(/must be a number/);
  });
});
