import { map, of, Subject } from 'rxjs';
import { count, countTrigger, earlyTrigger, filterRows, groupRows, keyBy, mapAsync, mapRows } from 'tidemark';
import { mergeNeighbors, session, sum, toTable, tumbling, union, windowAll, windowBy } from 'tidemark';
import { createJob, memoryStore, withWatermark } from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { hasData, madeUpRequests, readEvents } from '../../test/support/data.js';
import { restartable } from '../../test/support/restartable.js';
import { observe } from '../../test/support/streams.js';
import { handTable, triples, watch } from '../../test/support/tables.js';

describe('rows', () => {
  it('are inserted, updated and deleted, by remove or by undefined, and null is one', () => {
    const { table$, set } = handTable({ remove: (row, key) => row === key });
    const seen = observe(table$);
    for (const row of [1, null, 'a', 'a', 0, undefined, undefined]) set('a', row);
    expect(triples(seen.values)).toEqual([
      ['a', undefined, 1],
      ['a', 1, null],
      ['a', null, undefined],
      ['a', undefined, 0],
      ['a', 0, undefined],
    ]);
  });

  const sample = () => ({
    n: NaN,
    big: 1n,
    at: new Date(5),
    bytes: new Uint8Array([1]),
    tags: new Set(['a']),
    prices: new Map([['a', { net: 1 }]]),
    lines: [{ sku: 'a' }],
  });

  it('that are equal change nothing, in whatever order their fields come', () => {
    const { table$, set } = handTable();
    const seen = observe(table$);
    set('a', sample());
    set('a', Object.fromEntries(Object.entries(sample()).reverse()));
    expect(seen.values).toHaveLength(1);
  });

  it.each([
    (row) => (row.n = 1),
    (row) => (row.more = undefined),
    (row) => delete row.big,
    (row) => row.at.setTime(6),
    (row) => row.bytes[0]++,
    (row) => row.tags.add('b'),
    (row) => row.prices.get('a').net++,
    (row) => (row.lines[0].sku = 'b'),
    (row) => (row.lines = { 0: row.lines[0] }),
  ])('may be changed in place and sent again: %s', (change) => {
    const { table$, set } = handTable();
    const seen = observe(table$);
    const row = sample();
    set('a', row);
    change(row);
    set('a', row);
    expect(triples(seen.values)).toStrictEqual([
      ['a', undefined, sample()],
      ['a', sample(), row],
    ]);
  });

  it('are safe from a page that writes on its view', () => {
    const { table$, set } = handTable();
    const rows = watch(table$);
    set('a', { n: 1 });
    rows()[0][1].n = 2;
    set('a', { n: 2, m: 1 });
    set('a', { n: 2 });
    expect(rows()).toEqual([['a', { n: 2 }]]);
  });

  it('that are circular are refused', () => {
    const value = {};
    value.self = value;
    expect(observe(of({ key: 1, value }).pipe(toTable())).error.code).toBe('LIMIT_REACHED');
  });

  it('leave and enter a filter, and a map passes on only what it sees change', () => {
    const { table$, set } = handTable();
    const seen = observe(
      table$.pipe(
        filterRows((n) => n > 0),
        mapRows((n, key) => `${key}${n % 2}`),
      ),
    );
    for (const n of [-1, 1, 3, 4, -4, -5]) set('a', n);
    expect(triples(seen.values)).toEqual([
      ['a', undefined, 'a1'],
      ['a', 'a1', 'a0'],
      ['a', 'a0', undefined],
    ]);
  });
});

describe('keep', () => {
  it('deletes a row once it is that old in event time, counting from an event that changed nothing too', () => {
    const input = testInput();
    const output = record(input.event$.pipe(keyBy(String), toTable({ keep: 10 })));
    input.push('a', 0);
    input.push('a', 5);
    input.watermark(13);
    expect(output.values).toHaveLength(1);
    input.watermark(14);
    expect(output.events[1]).toEqual({ value: { key: 'a', before: 'a', after: undefined }, timestamp: 15 });
  });

  it('follows the clock where there is no event time', () => {
    vi.useFakeTimers();
    const { table$, set } = handTable({ keep: '1s' });
    const rows = watch(table$);
    set('a', 1);
    vi.advanceTimersByTime(999);
    expect(rows()).toEqual([['a', 1]]);
    vi.advanceTimersByTime(1);
    expect(rows()).toEqual([]);
  });
});

describe('window results', () => {
  const summed = (result$, named = () => ({}), keep) =>
    result$.pipe(
      toTable({ ...named('table'), keep }),
      groupRows(
        () => 'all',
        sum(({ value }) => value),
        named('total'),
      ),
    );
  const withId = (id) => ({ id });

  function total(windows, keep) {
    const input = testInput();
    const rows = watch(summed(windows(input.event$), undefined, keep));
    return { ...input, now: () => rows()[0]?.[1] };
  }

  it('replace each other as a window fires early, on time and late', () => {
    vi.useFakeTimers();
    const input = total(windowAll(tumbling(10), count(), { trigger: earlyTrigger(1), allowedLateness: 5 }));
    for (const time of [1, 2, 3]) {
      input.push('a', time);
      vi.advanceTimersByTime(1);
    }
    expect(input.now()).toBe(3);
    input.watermark(13);
    input.push('late', 4);
    expect(input.now()).toBe(4);
  });

  it('are stored whole, under the key and the bounds', () => {
    const result = { key: 'a', window: { start: 0, end: 10 }, value: 1, timing: 'onTime' };
    expect(triples(observe(of(result).pipe(toTable())).values)).toEqual([[['a', 0, 10], undefined, result]]);
  });

  it.each([
    ['as they are', (result) => result],
    ['copied', (result) => structuredClone(result)],
    ['under another key', ({ window, value }) => ({ key: 'b', window: { ...window }, value })],
  ])('of sessions that merge away are deleted, %s', (_, project) => {
    const sessions = windowAll(session(10), count(), { trigger: countTrigger(1) });
    const input = total((event$) => event$.pipe(sessions, map(project)));
    const totals = [0, 20, 40, 10, -5].map((time) => (input.push('a', time), input.now()));
    expect(totals).toEqual([1, 2, 3, 4, 5]);
  });

  it('of a session that grows without firing are replaced, however long after their end', () => {
    vi.useFakeTimers();
    const input = total(windowAll(session(10), count(), { trigger: earlyTrigger(1) }));
    input.push('a', 0);
    vi.advanceTimersByTime(1);
    for (const time of [8, 16, 24]) {
      input.push('a', time);
      input.watermark(time);
    }
    input.watermark(100);
    expect(input.now()).toBe(4);
  });

  it('of a closed session stay, though a later one comes to cover it', () => {
    const input = total(windowAll(session(10), count(), { trigger: countTrigger(1) }), 1000);
    input.push('a', 0);
    input.watermark(9);
    for (const time of [5, -2]) input.push('a', time);
    expect(input.now()).toBe(3);
  });

  it('of windows that never merge stay, though one lies within another', () => {
    const input = total((event$) =>
      union(
        ...[10, 20].map((size) =>
          event$.pipe(windowAll(tumbling(size), count(), { trigger: countTrigger(1) })),
        ),
      ),
    );
    input.push('a', 1);
    expect(input.now()).toBe(2);
  });

  it('of merging windows that are no spans of time are deleted too', () => {
    const neighbors = {
      assign: (n) => [{ low: n, high: n + 1 }],
      identify: ({ low, high }) => [low, high],
      closesAt: () => Infinity,
      merging: mergeNeighbors({
        compare: (a, b) => a.low - b.low,
        merge: (a, b) => (b.low <= a.high ? { low: a.low, high: Math.max(a.high, b.high) } : undefined),
      }),
    };
    for (const project of [(result) => result, (result) => structuredClone(result)]) {
      const windows = windowAll(neighbors, count(), { trigger: countTrigger(1) });
      const input = total((event$) => event$.pipe(windows, map(project)));
      for (const n of [1, 3, 2]) input.push(n, 0);
      expect(input.now()).toBe(3);
    }
  });

  it('are deleted when keep has passed since the end of their window', () => {
    const input = total(windowAll(tumbling(10), count()), 15);
    for (const time of [1, 11]) input.push('a', time);
    input.watermark(23);
    expect(input.now()).toBe(2);
    input.watermark(24);
    expect(input.now()).toBe(1);
  });

  it.each([
    ['tumbling windows', tumbling(10), []],
    ['tumbling windows behind mapAsync', tumbling(10), [mapAsync((result) => result, { id: 'calls' })]],
    ['sessions', session(5), []],
  ])('of closed %s take no state, and still count after a restart', async (_, assigner, between) => {
    const windows = windowAll(assigner, count(), {
      id: 'windows',
      trigger: countTrigger(1),
      allowedLateness: 3,
    });
    const running = await restartable((event$) => summed(event$.pipe(windows, ...between), withId));
    const sizes = [];
    for (let time = 1000; time < 3000; time += 10) {
      for (const offset of [0, 1]) running.left.push('a', time + offset);
      running.left.watermark(time);
      if (time % 1000 !== 500) continue;
      await running.job.drain();
      await running.restart();
      sizes.push((await running.job.export()).length);
    }
    await running.job.drain();
    expect(running.job.get('total', 'all')).toBe(400);
    // 100 windows lie between the two. Less than the key of each, but room for the empty slots of one leaf.
    expect(sizes[1] - sizes[0]).toBeLessThan(500);
  });

  async function sessionsOf(requests) {
    const job = createJob('sessions', { store: memoryStore(), checkpointEvery: Infinity });
    const request$ = new Subject();
    const session$ = job.source('log', request$).pipe(
      withWatermark({ timestamp: ({ ts }) => ts }),
      keyBy(({ visitor }) => visitor),
      windowBy(session('30m'), count(), { id: 'sessions', trigger: countTrigger(1) }),
      map((result) => structuredClone(result)),
    );
    const rows = watch(summed(session$, withId), { id: 'view' });
    await job.ready;
    const totals = requests.map((request) => (request$.next(request), rows()[0][1]));
    // One more visitor, a day later, closes every session.
    request$.next({ visitor: 'last', ts: requests.at(-1).ts + 86_400_000 });
    const bytes = (await job.export()).length;
    await job.close();
    return { totals, bytes };
  }

  it.for([
    ['a made-up log', true, () => madeUpRequests(3000), 3000],
    ['the NASA log', hasData, () => readEvents('nasa-http'), 30_969],
  ])(
    'of the sessions of %s sum to its requests after each, and leave nothing behind',
    async ([, isThere, read, length], { skip }) => {
      if (!isThere) skip();
      const { totals, bytes } = await sessionsOf(read());
      expect(totals).toEqual(Array.from({ length }, (_, index) => index + 1));
      expect(bytes).toBeLessThan(5000);
    },
  );
});

it.each([
  [
    'events for changes',
    () => of({ key: 1, value: 1 }).pipe(filterRows(Boolean)),
    /keyBy and toTable before/,
  ],
  ['changes for events', () => of({ key: 1, value: 1 }).pipe(toTable(), toTable()), /a table already/],
  ['events without a key', () => of(1).pipe(toTable()), /needs keyBy/],
  [
    'a map that returns nothing',
    () =>
      of({ key: 1, value: 1 }).pipe(
        toTable(),
        mapRows(() => {}),
      ),
    /filterRows/,
  ],
])('reports %s', (_, build, message) => {
  expect(observe(build()).error.message).toMatch(message);
});

it.each([
  ['remove', [toTable({ remove: async () => false })]],
  ['filterRows', [toTable(), filterRows(async () => false)]],
  ['mapRows', [toTable(), mapRows(async (row) => row)]],
])('refuses a promise from %s, which would pass for a yes or a row', (_, steps) => {
  const { error } = observe(of({ key: 1, value: 1 }).pipe(...steps));
  expect(error).toMatchObject({
    code: 'INVALID_RESULT',
    message: expect.stringMatching(/promise.*mapAsync/),
  });
});

it('gives job.get a row by the very table, as by its id', async () => {
  const job = createJob('test', { store: memoryStore() });
  const rows$ = job.source('rows', of({ key: 'a', value: 2 })).pipe(toTable({ id: 'rows' }));
  const total$ = rows$.pipe(groupRows(() => 'all', sum(Number), { id: 'total' }));
  total$.subscribe();
  await job.checkpoint();
  expect([job.get(rows$, 'a'), job.get(total$, 'all')]).toEqual([2, 2]);
  await job.close();
});
