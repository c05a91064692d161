import { filter, map, Subject } from 'rxjs';
import * as t from 'tidemark';
import { record } from 'tidemark/testing';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { observe } from '../../../test/support/streams.js';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const NOW = Date.UTC(2026, 0, 10);

const timed = (options?) => t.withWatermark({ timestamp: (e) => e.ts, ...options });
const keyed = () => t.keyBy(() => 'a');
const counted = (assigner, id, options?) => t.windowBy(assigner, t.count(), { id, ...options });
const minutes = (id?) => t.windowAll(t.tumbling('1m'), t.count(), { id });
const summary = ({ values }) => values.map(({ window, value }) => [window.start - NOW, value]);

let warn;
beforeEach(() => {
  vi.useFakeTimers({ now: NOW + DAY });
  warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
});

/** Runs a job once for each list of times, with the clock set to each in turn. Returns each run's results. */
async function runs(pipeline, ...lists) {
  const store = t.memoryStore();
  const results = [];
  for (const times of lists) {
    vi.setSystemTime(NOW + times[0]);
    const job = t.createJob('test', { store });
    const event$ = new Subject();
    const seen = observe(pipeline(job.source('events', event$)));
    await job.ready;
    for (const time of times) {
      vi.setSystemTime(NOW + time);
      event$.next({ ts: NOW + time });
      await vi.advanceTimersByTimeAsync(0);
    }
    await job.close();
    expect(seen.error).toBeUndefined();
    results.push(seen.values);
  }
  return results;
}

it.each([
  ['withWatermark', timed()],
  ['advanceAfter', timed({ advanceAfter: '1s' })],
  ['partitions', timed({ partition: () => 0, partitions: 1 })],
  ['a generator', timed({ generator: { onEvent: (_, { newest }) => newest - 1 } })],
  ['withProcessingTime', t.withProcessingTime()],
])('counts the corrected minute, after the future one and one warning, with %s', async (_, time) => {
  const [, values] = await runs((event$) => event$.pipe(time, minutes('w')), [DAY], [0, 0, MINUTE]);
  expect(summary({ values })).toEqual([
    [DAY, 1],
    [0, 2],
  ]);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('Event time starts again')]]);
});

it.each([
  [101, 0, 0, false],
  [102, 0, 0, true],
  [102, 1, 0, false],
  [102, 0, 1, false],
])(
  'after an event at %i, with the clock at %i and an event at %i, starts again: %s',
  (ahead, now, ts, starts) => {
    vi.setSystemTime(ahead);
    const event$ = new Subject();
    const { watermarks } = record(event$.pipe(timed({ maxAhead: 100 })));
    event$.next({ ts: ahead });
    vi.setSystemTime(now);
    event$.next({ ts });
    expect(watermarks).toEqual(starts ? [ahead - 1, ts - 1] : [ahead - 1]);
  },
);

const timer = (delay) => ({
  onEvent: ({ ts }, { timers }) => timers.set(ts + delay),
  onTimer: ({ time }) => [time],
});

const PIPELINES = {
  sliding: (e$) => e$.pipe(keyed(), counted(t.sliding('3m', '1m'), 'w')),
  session: (e$) => e$.pipe(keyed(), counted(t.session('90s'), 'w')),
  'allowed lateness': (e$) => e$.pipe(keyed(), counted(t.session('90s'), 'w', { allowedLateness: '5m' })),
  'a trigger': (e$) =>
    e$.pipe(keyed(), counted(t.tumbling('2m'), 'w', { trigger: t.continuousTrigger('1m') })),
  'two windows': (e$) =>
    e$.pipe(
      minutes('v'),
      map((row) => ({ ...row })),
      counted(t.tumbling('2m'), 'w'),
    ),
  'a diamond of windows': (e$) =>
    t.union(e$.pipe(minutes('u')), e$.pipe(minutes('v'))).pipe(counted(t.tumbling('2m'), 'w')),
  mapAsync: (e$) =>
    e$.pipe(
      t.mapAsync(async (e) => e, { id: 'm' }),
      minutes('w'),
    ),
  'a table': (e$) =>
    e$.pipe(
      minutes('w'),
      t.toTable({ id: 't', keep: '5m' }),
      map(({ before, after }) => [before?.value, after?.value]),
    ),
  sortByTime: (e$) => e$.pipe(t.sortByTime({ id: 's' })),
  dedupe: (e$) => e$.pipe(t.dedupe(() => 1, { id: 'd', within: '90s' })),
  ttl: (e$) => e$.pipe(keyed(), t.aggregate(t.count(), { id: 'a', ttl: '90s' })),
  timers: (e$) => e$.pipe(t.processEvents(timer(MINUTE), { id: 'p' }), t.sortByTime({ id: 's' })),
  trailing: (e$) => e$.pipe(keyed(), t.trailing({ n: { span: '5m', of: t.count() } }, { id: 't' })),
  intervalJoin: (e$) =>
    e$.pipe(
      keyed(),
      t.intervalJoin(e$.pipe(keyed()), { lower: 1, upper: '90s' }, (a, b) => [a, b], {
        id: 'j',
        kind: 'left',
      }),
    ),
  matchPattern: (e$) =>
    e$.pipe(
      keyed(),
      t.matchPattern(
        (p) =>
          p
            .begin('a', () => true)
            .followedBy('b', () => true)
            .within('90s'),
        { id: 'p', timeouts: true },
      ),
    ),
};

describe.each(Object.entries(PIPELINES))('%s', (_, pipeline) => {
  const run = async (...lists) => (await runs((event$) => pipeline(event$.pipe(timed())), ...lists)).flat();
  const inMinutes = (start, ...list) => list.map((minute) => start + minute * MINUTE);

  it('gives all that the future held, and then what a new job would, wherever it is restarted', async () => {
    const [future, present] = [inMinutes(DAY, 0, 1, 3), inMinutes(0, 0, 0, 1, 4, 5, 20)];
    const ended = await runs(
      (event$) =>
        pipeline(
          event$.pipe(
            timed(),
            filter(({ ts }) => ts < NOW + DAY + HOUR),
          ),
        ),
      [...future, DAY + HOUR],
    );
    const expected = [...ended.flat(), ...(await run(present))];
    expect(expected.length).toBeGreaterThan(2);
    const all = [...future, ...present];
    expect(await run(all)).toEqual(expected);
    for (const cut of [3, 4]) expect(await run(all.slice(0, cut), all.slice(cut))).toEqual(expected);
    expect(warn).toHaveBeenCalledTimes(3);
  });
});

describe('what reaches further than the mistake', () => {
  const times = [0, 3 * HOUR, HOUR, 2 * HOUR, 30 * DAY];

  it.each([
    ['a long window', t.tumbling('1d'), {}, [4]],
    ['a long sliding window', t.sliding('1d', '12h'), {}, [4, 4]],
    ['a count that keeps no time', t.globalWindow(), { trigger: t.countTrigger(4) }, [4]],
  ])('lives on: %s', async (_, assigner, options, expected) => {
    const [values] = await runs((e$) => e$.pipe(timed(), keyed(), counted(assigner, 'w', options)), times);
    expect(values.map(({ value }) => value)).toEqual(expected);
  });

  it('lives on: sliding windows, of which some have fired too soon', async () => {
    const counts = async (trigger) => {
      const [values] = await runs(
        (e$) => e$.pipe(timed(), keyed(), counted(t.sliding('1d', '1h'), 'w', { trigger })),
        times,
      );
      return summary({ values });
    };
    expect((await counts(undefined)).slice(-20)).toEqual(
      (await counts({ ...t.eventTimeTrigger() })).slice(-20),
    );
  });

  it('goes on in the present: a trigger that ticks for ever', async () => {
    const trigger = t.continuousTrigger('1m');
    const [values] = await runs(
      (e$) => e$.pipe(timed(), keyed(), counted(t.globalWindow(), 'w', { trigger })),
      [DAY, 0, MINUTE + 1],
    );
    expect(values.map(({ value }) => value)).toEqual([1, 3]);
  });

  it('goes on in the present: a timer that always sets the next', async () => {
    const heartbeat = {
      state: { isOn: t.valueState(false) },
      onEvent({ ts }, { state, timers }) {
        if (!state.isOn.get()) timers.set(ts + 1000);
        state.isOn.set(true);
      },
      *onTimer({ time }, { timers }) {
        timers.set(time + 1000);
        yield time - NOW;
      },
    };
    const [beats] = await runs(
      (e$) => e$.pipe(timed(), t.processEvents(heartbeat, { id: 'p' })),
      [DAY, 0, 3001],
    );
    expect(beats.length).toBeLessThan(1000);
    expect(beats.slice(-3)).toEqual([1000, 2000, 3000]);
  });
});

it('reaches a pipeline that was not running when the clock was corrected', async () => {
  let run = 0;
  const pipeline = (event$) => (run++ === 1 ? event$.pipe(timed()) : event$.pipe(timed(), minutes('w')));
  const [, , values] = await runs(pipeline, [DAY], [0], [1, MINUTE]);
  expect(summary({ values })).toEqual([
    [DAY, 1],
    [0, 1],
  ]);
});

describe('a union', () => {
  function meet() {
    const [a$, b$] = [new Subject(), new Subject()];
    const seen = observe(
      t.union(...[a$, b$].map((input$) => input$.pipe(timed({ idleAfter: '1s' })))).pipe(minutes()),
    );
    const push = (input$, time) => {
      vi.setSystemTime(NOW + time);
      input$.next({ ts: NOW + time });
    };
    return { a$, b$, seen, push };
  }

  it('does not follow a silent input back into the future', () => {
    const { a$, b$, seen, push } = meet();
    push(a$, DAY);
    push(b$, DAY);
    push(a$, 0);
    vi.advanceTimersByTime(2000);
    push(a$, 2000);
    push(b$, 2000);
    push(a$, MINUTE);
    push(b$, MINUTE);
    expect(summary(seen)).toEqual([
      [DAY, 2],
      [0, 3],
    ]);
  });

  it('starts again for an input that was never ahead itself', () => {
    const { a$, b$, seen, push } = meet();
    push(b$, DAY);
    vi.advanceTimersByTime(2000);
    push(a$, 0);
    push(a$, MINUTE);
    expect(summary(seen)).toEqual([
      [DAY, 1],
      [0, 1],
    ]);
    expect(warn.mock.calls).toEqual([[expect.stringContaining('union: the watermark is')]]);
  });
});
