import fc from 'fast-check';
import { filter, map, mergeMap, of, Subject } from 'rxjs';
import { collect, createJob, keyBy, lookup, memoryStore, toTable, tumbling, windowAll } from 'tidemark';
import { withWatermark } from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { faulty } from '../../test/support/jobs.js';
import { restartable } from '../../test/support/restartable.js';
import { observe } from '../../test/support/streams.js';
import { handTable } from '../../test/support/tables.js';

const enriched = (table$, options) =>
  lookup(
    table$,
    (key) => key[0],
    (event, row) => `${event}:${row}`,
    options,
  );

describe('the present row', () => {
  it('is found, or else undefined, and its change emits nothing', () => {
    const { table$, set } = handTable();
    const event$ = new Subject();
    const seen = observe(event$.pipe(enriched(table$)));
    for (const row of [undefined, 1, null, undefined]) {
      set('a', row);
      event$.next('a');
    }
    event$.next('');
    event$.complete();
    expect(seen.values).toEqual(['a:undefined', 'a:1', 'a:null', 'a:undefined', ':undefined']);
    expect(seen.completed).toBe(true);
  });

  it('makes no event late, and so takes no onLate', () => {
    expect(() => enriched(of(), { onLate() {} })).toThrow(/only asOf/);
  });

  it('is there for the first event if the table is at hand', () => {
    const table$ = of(['a', 1]).pipe(
      map(([key, value]) => ({ key, value })),
      toTable(),
    );
    expect(observe(of('a').pipe(enriched(table$))).values).toEqual(['a:1']);
  });

  it('is the one of its time for an event that is replayed from the inbox', async () => {
    const control = faulty();
    function start(store) {
      const job = createJob('test', { store });
      const [row$, event$] = [new Subject(), new Subject()];
      const table$ = job.source('rows', row$).pipe(toTable({ id: 'table' }));
      const seen = observe(job.source('events', event$).pipe(enriched(table$, { id: 'lookup' })));
      return { job, row$, event$, seen };
    }
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const first = start(control.store);
    await first.job.checkpoint();
    for (const value of [1, 2]) {
      first.event$.next('a');
      first.row$.next({ key: 'a', value });
    }
    control.beforeWrite = () => Promise.reject(new Error('full'));
    await expect(first.job.close()).rejects.toMatchObject({ code: 'STORE_FAILED' });
    const { job, seen } = start(control.inner);
    await job.checkpoint();
    await job.close();
    expect(seen.values).toEqual(['a:undefined', 'a:1']);
  });

  it('leaves time to the events, whether or not the table has any, also after a reset', async () => {
    const warn = vi.spyOn(console, 'warn');
    for (const timed of [withWatermark({ timestamp: () => 0 }), (same$) => same$]) {
      const job = createJob('test', { store: memoryStore() });
      const [row$, input] = [new Subject(), testInput({ job, id: 'events' })];
      const table$ = job.source('rows', row$).pipe(timed, toTable({ id: 'table' }));
      const seen = observe(
        input.event$.pipe(
          enriched(table$, { id: 'lookup' }),
          windowAll(tumbling(10), collect(), { id: 'windows' }),
        ),
      );
      await job.ready;
      for (const value of [1, 2]) {
        row$.next({ key: 'a', value });
        input.push('a', 5);
        input.watermark(9);
        await job.reset();
      }
      expect(seen.values.map(({ value }) => value)).toEqual([['a:1'], ['a:2']]);
      await job.close();
    }
    expect(warn).not.toHaveBeenCalled();
  });
});

describe('wait', () => {
  it('holds events and their time until the table completes, outside a job', () => {
    const { table$, row$, set } = handTable();
    const input = testInput();
    const output = record(input.event$.pipe(enriched(table$, { wait: true })));
    input.push('a', 5);
    input.watermark(9);
    set('a', 1);
    expect([output.values, output.watermarks]).toEqual([[], []]);
    row$.complete();
    expect([output.events, output.watermarks]).toEqual([[{ value: 'a:1', timestamp: 5 }], [9]]);
  });

  it("holds them until the table's source has read its backlog, also over a restart", async () => {
    const store = memoryStore();
    async function start() {
      const job = createJob('test', { store });
      const running = { job, row$: new Subject(), event$: new Subject() };
      const replay = (_, { setBacklog }) => ((running.setBacklog = setBacklog)(true), running.row$);
      const table$ = job.replayable('rows', replay).pipe(toTable({ id: 'table' }));
      running.seen = observe(
        job.source('events', running.event$).pipe(enriched(table$, { id: 'lookup', wait: true })),
      );
      await job.ready;
      return running;
    }
    const first = await start();
    first.event$.next('a1');
    await first.job.close();
    const { job, row$, event$, seen, setBacklog } = await start();
    event$.next('a2');
    row$.next({ value: { key: 'a', value: 'x' }, offset: 0 });
    expect([first.seen.values, seen.values]).toEqual([[], []]);
    setBacklog(false);
    event$.next('a3');
    await job.close();
    expect(seen.values).toEqual(['a1:x', 'a2:x', 'a3:x']);
  });

  it("stops reading the events' source meanwhile, though the table's is ahead in time", async () => {
    const job = createJob('test', { store: memoryStore() });
    let eventsRead = 0;
    let readMeanwhile;
    async function* rows(_, { setBacklog }) {
      setBacklog(true);
      for (let offset = 0; offset < 5; offset++) {
        await new Promise((resolve) => setTimeout(resolve));
        yield { value: { key: 'a', value: offset }, offset };
      }
      readMeanwhile = eventsRead;
    }
    function* events() {
      while (eventsRead < 1000) yield { value: 'a', offset: eventsRead++ };
    }
    const table$ = job
      .replayable('rows', rows)
      .pipe(withWatermark({ timestamp: ({ value }) => 1e6 * (value + 1) }), toTable({ id: 'table' }));
    const event$ = job.replayable('events', events).pipe(withWatermark({ timestamp: () => 0 }));
    const seen = observe(event$.pipe(enriched(table$, { id: 'lookup', wait: true })));
    await vi.waitUntil(() => seen.completed, 5000);
    await job.close();
    expect(seen.values).toEqual(Array(1000).fill('a:4'));
    expect(readMeanwhile).toBeLessThan(10);
  });

  it('works where the events and the table have one source', async () => {
    const job = createJob('test', { store: memoryStore() });
    const log = [['a'], [{ key: 'a', value: 1 }], ['a']].map((value, offset) => ({ value, offset }));
    const item$ = job.replayable('log', () => log).pipe(mergeMap((items) => items));
    const table$ = item$.pipe(
      filter(({ key }) => key),
      toTable({ id: 'table' }),
    );
    const seen = observe(
      item$.pipe(
        filter(({ key }) => !key),
        enriched(table$, { id: 'lookup', wait: true }),
      ),
    );
    await vi.waitUntil(() => seen.completed, 5000);
    await job.close();
    expect(seen.values).toEqual(['a:1', 'a:1']);
  });
});

describe('asOf', () => {
  it('gives the row that held at the time of each event, however the two sides interleave and the job restarts', async () => {
    const step = fc.record({
      type: fc.constantFrom('event', 'event', 'row', 'row', 'row', 'restart'),
      key: fc.constantFrom('a', 'b'),
      wait: fc.nat(3),
      disorder: fc.nat(2),
      value: fc.option(fc.nat(9), { nil: undefined }),
    });
    const property = fc.asyncProperty(fc.array(step, { size: 'medium' }), async (steps) => {
      const running = await restartable((event$, row$) =>
        event$.pipe(enriched(row$.pipe(toTable({ id: 'table' })), { id: 'lookup', asOf: true })),
      );
      const [events, versions, now] = [[], [], { event: 0, row: 0 }];
      for (const { type, key, wait, disorder, value } of steps) {
        if (type === 'restart') {
          await running.restart();
          continue;
        }
        const [input, time] = [type === 'row' ? running.right : running.left, (now[type] += wait)];
        if (type === 'row') versions.push({ key, value, time });
        else events.push({ key, time: time + disorder });
        input.push(type === 'row' ? { key, value } : key, (type === 'row' ? versions : events).at(-1).time);
        input.watermark(time - 1);
      }
      for (const input of [running.left, running.right]) input.end();
      const expected = events
        .toSorted((a, b) => a.time - b.time)
        .map(({ key, time }) => ({
          timestamp: time,
          value: `${key}:${versions.findLast((v) => v.key === key && v.time <= time)?.value}`,
        }));
      expect(running.events).toEqual(expected);
      await running.job.close();
    });
    await fc.assert(property, { numRuns: 50 });
  });

  it('answers a late event if its row is still known, and otherwise hands it to onLate', () => {
    const [events, rows, onLate] = [testInput(), testInput(), vi.fn()];
    const seen = observe(events.event$.pipe(enriched(rows.event$.pipe(toTable()), { asOf: true, onLate })));
    for (const value of [0, 10]) rows.push({ key: 'a', value }, value);
    for (const input of [events, rows]) input.watermark(20);
    events.push('a10', 10);
    events.push('a9', 9);
    expect([seen.values, onLate.mock.calls]).toEqual([['a10:10'], [['a9']]]);
  });

  it('finds the latest row after a clock that was ahead has been corrected', async () => {
    const [day, now] = [86_400_000, Date.UTC(2026, 0, 1)];
    vi.useFakeTimers({ now: now + day });
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const store = memoryStore();
    async function run(items) {
      const job = createJob('test', { store });
      const source$ = new Subject();
      const item$ = job.source('items', source$).pipe(withWatermark({ timestamp: () => Date.now() }));
      const [row$, event$] = [true, false].map((isRow) => item$.pipe(filter((item) => !!item.key === isRow)));
      const seen = observe(
        event$.pipe(enriched(row$.pipe(toTable({ id: 'table' })), { id: 'lookup', asOf: true })),
      );
      await job.ready;
      for (const item of items) {
        source$.next(item);
        vi.advanceTimersByTime(5);
      }
      await job.close();
      return seen.values;
    }
    await run([
      { key: 'a', value: 1 },
      { key: 'b', value: 2 },
    ]);
    vi.setSystemTime(now);
    expect(await run(['a1', 'a2', 'a3', 'a4'])).toEqual(['a1:1', 'a2:1', 'a3:1']);
  });

  it('needs time on both sides', () => {
    const table$ = of('a').pipe(keyBy(String), toTable());
    expect(observe(testInput().event$.pipe(enriched(table$, { asOf: true }))).error.code).toBe('NO_TIME');
  });
});
