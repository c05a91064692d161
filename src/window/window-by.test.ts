import { of, range, Subject, take, tap } from 'rxjs';
import {
  collect,
  continuousTrigger,
  count,
  countEvictor,
  countTrigger,
  countWindow,
  createJob,
  deltaEvictor,
  deltaTrigger,
  earlyTrigger,
  globalWindow,
  keyBy,
  max,
  memoryStore,
  mergeNeighbors,
  purging,
  reducing,
  session,
  sliding,
  sum,
  timeEvictor,
  toView,
  tumbling,
  union,
  windowAll,
  windowBy,
  withWatermark,
} from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { at, describeResult, observe } from '../../test/support/streams.js';
import { strict } from '../../test/support/strict-backend.js';
import { countRows } from '../state/backend.js';
import { HeapTables } from '../state/heap/tables.js';

const timed = (options) => withWatermark({ timestamp: (e) => e.ts, ...options });
const counted = (event$) =>
  observe(
    event$.pipe(
      keyBy((e) => e.key),
      windowBy(tumbling(10), count()),
    ),
  );
const valuesOf = (output) => output.values.map(({ value }) => value);

function drive(...operators) {
  const input = testInput();
  return { input, output: record(input.event$.pipe(...operators)) };
}

describe('time', () => {
  it('closes the last window of a quiet stream only with advanceAfter', () => {
    vi.useFakeTimers({ now: 0 });
    const event$ = new Subject();
    const advancing = counted(event$.pipe(timed({ advanceAfter: 100 })));
    const waiting = counted(event$.pipe(timed()));
    for (const text of ['a@1', 'a@2']) event$.next(at(text));
    vi.advanceTimersByTime(1000);

    expect(advancing.values.map(describeResult)).toEqual(['a [0,10) = 2']);
    expect(waiting.values).toEqual([]);
  });

  it('closes a quiet session at its end, however far events have moved that', () => {
    vi.useFakeTimers({ now: 0 });
    const event$ = new Subject();
    const seen = observe(event$.pipe(timed({ advanceAfter: 100 }), windowAll(session('5s'), count())));
    for (const text of ['a@0', 'a@4000']) event$.next(at(text));

    vi.advanceTimersByTime(4900);
    expect(seen.values).toEqual([]);
    vi.advanceTimersByTime(300);
    expect(seen.values.map(describeResult)).toEqual(['null [0,9000) = 2']);
  });

  it('keeps a window open when one input has finished and the other is idle', () => {
    vi.useFakeTimers({ now: 0 });
    const [left$, right$] = [new Subject(), new Subject()];
    const seen = counted(union(left$.pipe(timed()), right$.pipe(timed({ idleAfter: 100 }))));
    left$.complete();
    right$.next(at('a@1'));
    vi.advanceTimersByTime(1000);
    for (const text of ['a@2', 'a@10']) right$.next(at(text));

    expect(seen.values.map(describeResult)).toEqual(['a [0,10) = 2']);
  });

  it('takes seconds as given, with one warning', () => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    const seen = counted(of(at('a@1738108813'), at('a@1738108899')).pipe(timed()));

    expect(seen.values.map(({ window }) => window.start)).toEqual([1738108810, 1738108890]);
    expect(warn.mock.calls).toEqual([[expect.stringContaining('seconds')]]);
  });

  it('warns once of late events that nobody takes', () => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    counted(of(at('a@10'), at('a@1'), at('a@2')).pipe(timed()));

    expect(warn.mock.calls).toEqual([[expect.stringContaining('onLate')]]);
  });

  it.each([tumbling(10), sliding(10, 5), session(10), { ...tumbling(10), needsTime: false }])(
    'refuses events without time in $name',
    (assigner) => {
      expect(observe(of(1).pipe(windowAll(assigner, count()))).error).toMatchObject({ code: 'NO_TIME' });
    },
  );

  it.each([tumbling(10), sliding(10, 5), session(10), { ...session(10) }])(
    'refuses the results of a count window in $name',
    (assigner) => {
      const { input, output } = drive(windowAll(countWindow(1), count()), windowBy(assigner, count()));
      input.push('x', 1);

      expect(output.error).toMatchObject({ code: 'INVALID_TIMESTAMP' });
    },
  );
});

describe('the stream', () => {
  it('passes an error on without firing, and fires nothing on unsubscribe', () => {
    const [failing$, left$] = [new Subject(), new Subject()];
    const [failed, left] = [failing$, left$].map((event$) => counted(event$.pipe(timed())));
    for (const event$ of [failing$, left$]) event$.next(at('a@1'));
    failing$.error('broken');
    left.subscription.unsubscribe();

    expect(failed).toMatchObject({ values: [], error: 'broken' });
    expect(left.values).toEqual([]);
    expect(left$.observed).toBe(false);
  });

  it('stops a synchronous source once it has enough', () => {
    const read = vi.fn();
    observe(range(1e6).pipe(tap(read), windowAll(countWindow(3), count()), take(1)));

    expect(read).toHaveBeenCalledTimes(3);
  });

  it('counts without time, drops the remainder, and keeps nothing for a key between its windows', () => {
    const cells = vi.spyOn(HeapTables.prototype, 'cell');
    const number$ = new Subject();
    const seen = observe(
      number$.pipe(
        keyBy((n) => n % 2),
        windowBy(countWindow(2), collect()),
      ),
    );
    for (const n of [1, 2, 3, 4]) number$.next(n);
    expect(countRows(cells.mock.contexts[0])).toBe(0);
    number$.next(5);
    number$.complete();

    expect(valuesOf(seen)).toEqual([
      [1, 3],
      [2, 4],
    ]);
    expect(seen.completed).toBe(true);
  });
});

describe('cost', () => {
  // The strict backend's cache keeps losing what spares the work.
  const withCache = it.skipIf(strict.isOn);

  withCache(
    'is one update for an event and a few merges for a result, however long the sliding window',
    () => {
      const aggregator = { ...max((n) => n), add: vi.fn(Math.max), merge: vi.fn(Math.max) };
      const { input, output } = drive(windowAll(sliding(500, 1), aggregator));
      for (let time = 0; time < 1000; time++) {
        input.push(-time, time);
        input.watermark(time);
      }

      expect(output.values.at(-1)).toMatchObject({ window: { start: 500 }, value: -500 });
      expect(aggregator.add).toHaveBeenCalledTimes(1000);
      expect(aggregator.merge.mock.calls.length).toBeLessThan(6 * output.values.length);
    },
  );

  it('lets a sliding sum forget a huge value without a trace', () => {
    const { input, output } = drive(
      windowAll(
        sliding(2, 1),
        sum((n) => n),
      ),
    );
    [1e17, 0.25, 0.5].forEach((value, time) => input.push(value, time));
    input.end();

    expect(valuesOf(output)).toEqual([1e17, 1e17, 0.75, 0.5]);
  });

  it('is nothing for the empty windows of a silent century', () => {
    const { input, output } = drive(windowAll(sliding(2, 1), count()));
    for (const time of [0, 3e12]) input.push('x', time);
    input.end();

    expect(output.values.map(({ window }) => window.start)).toEqual([-1, 0, 3e12 - 1, 3e12]);
  });

  withCache(
    'stays near linear as thousands of open sessions of one key merge, from the last to the first',
    () => {
      const sessions = 4000;
      const { merging, ...rest } = session(10);
      let compared = 0;
      const compare = (a, b) => (compared++, merging.compare(a, b));
      let copied = 0;
      const size = { ...count(), merge: (a, b) => ((copied += b), a + b) };
      const { input, output } = drive(
        windowAll({ ...rest, merging: mergeNeighbors({ compare, merge: merging.merge }) }, size),
      );
      for (let i = 0; i < sessions; i++) input.push('x', 20 * i);
      for (let i = sessions - 2; i >= 0; i--) input.push('x', 20 * i + 10);
      input.end();

      expect(valuesOf(output)).toEqual([2 * sessions - 1]);
      expect(compared).toBeLessThan(200 * sessions);
      expect(copied).toBeLessThan(100 * sessions);
    },
  );
});

describe('sessions', () => {
  it.each([0, 1])(
    'keep what they hold when an event has exactly their bounds (lateness %i)',
    (allowedLateness) => {
      const { input, output } = drive(
        windowAll(
          session((n) => n + 1),
          sum((n) => n),
          { allowedLateness },
        ),
      );
      for (const n of [1, 4, 4]) input.push(n, 0);
      input.end();

      expect(output.values.map(describeResult)).toEqual(['null [0,5) = 9']);
    },
  );

  it('merge the earlier before the later', () => {
    const { input, output } = drive(
      windowAll(
        session(10),
        reducing((a, b) => a + b),
      ),
    );
    for (const [letter, time] of [
      ['b', 20],
      ['a', 0],
      ['c', 10],
    ])
      input.push(letter, time);
    input.end();

    expect(valuesOf(output)).toEqual(['abc']);
  });

  it('never change a result that has been emitted', () => {
    const { input, output } = drive(windowAll(session(10), collect(), { trigger: countTrigger(1) }));
    for (const time of [5, 0, 12]) input.push(time, time);

    expect(output.values.map(describeResult)).toEqual([
      'null [5,15) = 5',
      'null [0,15) = 5,0',
      'null [0,22) = 5,0,12',
    ]);
  });
});

describe('in a job', () => {
  /** Runs `act` in a new job on the store, and returns what came out. */
  async function inJob(store, operators, act, options) {
    const job = createJob('windows', { store, ...options });
    const input = testInput({ job, id: 'in' });
    const output = record(input.event$.pipe(...operators));
    await job.ready.then(() => act(input)).catch(() => {});
    await job.close().catch(() => {});
    return output;
  }

  it('drops from a view the sessions that merged away, also if they did so runs ago', async () => {
    const store = memoryStore();
    const operators = [
      windowAll(session(10), count(), { id: 'visits', trigger: countTrigger(3) }),
      toView({ id: 'view' }),
    ];
    const views = [];
    for (const times of [[0, 0, 0, 20, 20, 20, 99, 99, 99], [10], [25], [-5]]) {
      const output = await inJob(store, operators, (input) => times.forEach((time) => input.push('x', time)));
      views.push(output.values.at(-1).map(describeResult));
    }

    expect(views[2]).toEqual(['null [0,10) = 3', 'null [20,30) = 3', 'null [99,109) = 3']);
    expect(views[3]).toEqual(['null [99,109) = 3', 'null [-5,35) = 9']);
  });

  it('refuses state that was stored for another window size', async () => {
    const store = memoryStore();
    await inJob(store, [windowAll(tumbling(10), count(), { id: 'w' })], (input) => input.push('x', 1));
    const output = await inJob(store, [windowAll(tumbling(20), count(), { id: 'w' })], () => {});

    expect(output.error).toMatchObject({ code: 'STATE_MISMATCH' });
  });

  const assigners = [tumbling(10), sliding(10, 10), { ...tumbling(10), name: 'a custom assigner' }];

  it.each(assigners)('lets the allowed lateness of $name grow between runs', async (assigner) => {
    const store = memoryStore();
    const windows = (allowedLateness) => [windowAll(assigner, count(), { id: 'w', allowedLateness })];
    await inJob(store, windows(5), (input) => (input.push('x', 1), input.watermark(9)));
    const output = await inJob(store, windows(50), (input) => (input.watermark(20), input.push('x', 2)));

    expect(output.values).toMatchObject([{ value: 2, timing: 'late' }]);
  });

  it.each([...assigners.map((assigner) => [assigner]), [session(10)], [tumbling(10), countEvictor(5)]])(
    'migrates the stored values of windows (%#)',
    async (assigner, evictor) => {
      const store = memoryStore();
      const windows = [
        windowAll(
          assigner,
          sum((n) => n),
          { id: 'w', evictor },
        ),
      ];
      await inJob(store, windows, (input) => input.push(3, 1));
      const output = await inJob(store, windows, (input) => input.end(), {
        version: 2,
        migrate: (euros) => euros * 100,
      });

      expect(valuesOf(output)).toEqual([300]);
    },
  );
});

describe('bad options', () => {
  const cannotMerge = { create: () => 0, add: (n) => n + 1, result: (n) => n };

  it.each([
    ['tumbling: size', () => tumbling(0)],
    ['tumbling: size', () => tumbling('1 minute')],
    ['tumbling: offset', () => tumbling(10, { offset: 0.5 })],
    ['sliding: slide', () => sliding(10)],
    ['session: gap', () => session(-1)],
    ['countWindow: size', () => countWindow(0)],
    ['countWindow: slide', () => countWindow(2, 1.5)],
    ['countTrigger: count', () => countTrigger(0)],
    ['continuousTrigger: interval', () => continuousTrigger(0)],
    ['earlyTrigger: every', () => earlyTrigger(0)],
    ['deltaTrigger: threshold', () => deltaTrigger(NaN, () => 0)],
    ['purging: trigger', () => purging(countTrigger)],
    ['countEvictor: when', () => countEvictor(1, { when: 'later' })],
    ['timeEvictor: span', () => timeEvictor(0)],
    ['deltaEvictor: delta', () => deltaEvictor(1)],
    ['mergeNeighbors: compare', () => mergeNeighbors({ merge() {} })],
    ['windowBy: assigner', () => windowBy('1m', count())],
    ['windowBy: assigner', () => windowBy(undefined, count())],
    ['windowBy: assigner.merging', () => windowBy({ ...tumbling(1), merging: {} }, count())],
    ['windowBy: aggregator', () => windowBy(tumbling(1), count)],
    ['windowBy: trigger', () => windowBy(tumbling(1), count(), { trigger: countTrigger })],
    ['windowBy: evictor', () => windowBy(tumbling(1), count(), { evictor: {} })],
    ['windowBy: allowedLateness', () => windowBy(tumbling(1), count(), { allowedLateness: -1 })],
    ['windowAll: onLate', () => windowAll(globalWindow(), count(), { onLate: [] })],
    ['"lateness"', () => windowBy(tumbling(1), count(), { lateness: 1 })],
    ['the aggregator cannot', () => windowBy(session(1), cannotMerge)],
    [
      'the trigger cannot',
      () => windowBy(session(1), count(), { trigger: purging(deltaTrigger(1, () => 0)) }),
    ],
  ])('throw at once, naming %s', (text, build) => {
    expect(build).toThrow(
      expect.objectContaining({ code: 'INVALID_OPTION', message: expect.stringContaining(text) }),
    );
  });

  it('do not include an aggregator that cannot merge, if an evictor keeps the events of sessions', () => {
    const { input, output } = drive(windowAll(session(10), cannotMerge, { evictor: countEvictor(2) }));
    for (const time of [0, 20, 10]) input.push('x', time);
    input.end();

    expect(valuesOf(output)).toEqual([2]);
  });

  it('include more than 10,000 windows for an event, unless they can share slices', () => {
    expect(() => windowBy(sliding(10_001, 1), collect())).toThrow(
      expect.objectContaining({ code: 'LIMIT_REACHED', message: expect.stringContaining('trailing') }),
    );
    expect(() => windowBy(sliding(10_000, 1), collect())).not.toThrow();
    expect(() => windowBy(sliding('7d', '1s'), count())).not.toThrow();
  });

  it('include a bad gap for one event, when that comes', () => {
    const { input, output } = drive(
      windowAll(
        session((gap) => gap),
        count(),
      ),
    );
    input.push(0, 1);

    expect(output.error.message).toContain("session: each event's gap");
  });
});
