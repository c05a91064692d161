import { of, Subject } from 'rxjs';
import {
  collect,
  continuousTrigger,
  count,
  deltaTrigger,
  earlyTrigger,
  globalWindow,
  mergeNeighbors,
  purging,
  session,
  timeEvictor,
  tumbling,
  windowAll,
  withWatermark,
} from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { restartable } from '../../test/support/restartable.js';
import { observe } from '../../test/support/streams.js';

function drive(assigner, options) {
  const input = testInput();
  const output = record(input.event$.pipe(windowAll(assigner, count(), options)));
  const take = () => output.values.splice(0).map(({ value, timing }) => `${value} ${timing}`);
  return { input, output, take };
}

describe('earlyTrigger', () => {
  it('shows a window only when it has changed, then on time, and then at once', () => {
    vi.useFakeTimers();
    const { input, take } = drive(tumbling(10), { trigger: earlyTrigger(100), allowedLateness: 5 });
    input.push('x', 1);
    vi.advanceTimersByTime(99);
    input.push('x', 2);
    expect(take()).toEqual([]);
    vi.advanceTimersByTime(1);
    expect(take()).toEqual(['2 early']);
    expect(vi.getTimerCount()).toBe(0);

    input.push('x', 3);
    input.watermark(9);
    input.push('x', 4);
    vi.advanceTimersByTime(1000);
    expect(take()).toEqual(['3 onTime', '4 late']);
  });

  it.each([-86_400_000, 86_400_000])('keeps its pace when the clock steps by %i ms', (step) => {
    vi.useFakeTimers();
    const { input, take } = drive(tumbling(10), { trigger: purging(earlyTrigger(100)) });
    input.push('x', 1);
    vi.setSystemTime(Date.now() + step);
    input.push('x', 11);
    vi.advanceTimersByTime(99);
    expect(take()).toEqual([]);
    vi.advanceTimersByTime(1);
    expect(take()).toEqual(['1 early', '1 early']);
  });

  it('waits no longer than its interval after a restart on a clock that has been set back', async () => {
    vi.useFakeTimers();
    const windows = windowAll(tumbling(10), count(), { id: 'windows', trigger: earlyTrigger(100) });
    const running = await restartable(windows);
    running.left.push('x', 1);
    vi.setSystemTime(Date.now() - 86_400_000);
    await running.restart();
    vi.advanceTimersByTime(100);
    await running.job.close();

    expect(running.values).toMatchObject([{ value: 1, timing: 'early' }]);
  });

  it('is not put off by a session that keeps growing', () => {
    vi.useFakeTimers();
    const { input, take } = drive(session(10), { trigger: earlyTrigger(100) });
    for (const time of [0, 20, 10, 25]) {
      input.push('x', time);
      vi.advanceTimersByTime(25);
    }

    expect(take()).toEqual(['4 early']);
  });
});

describe('a custom trigger', () => {
  it('has its state, its key and window, and timers in both domains', () => {
    vi.useFakeTimers({ now: 1000 });
    const calls = [];
    const trigger = {
      onElement(value, ctx) {
        (ctx.state ??= []).push(value);
        for (const time of [3, 3, 4, 14, 15]) ctx.timers.set(time);
        ctx.timers.delete(4);
        ctx.timers.set(ctx.now + 50, 'wall');
        return 'continue';
      },
      onTimer(timer, { key, window, state, timestamp, watermark }) {
        calls.push({ ...timer, key, start: window.start, state, timestamp, watermark });
        return 'fire';
      },
    };
    const { input, take } = drive(tumbling(10), { trigger, allowedLateness: 5 });
    input.push('x', 1);
    input.watermark(2);
    vi.advanceTimersByTime(50);
    input.watermark(100);

    const shared = { key: null, start: 0, state: ['x'] };
    expect(calls).toEqual([
      { ...shared, time: 1050, domain: 'wall', timestamp: 2, watermark: 2 },
      { ...shared, time: 3, domain: 'event', timestamp: 3, watermark: 100 },
      { ...shared, time: 14, domain: 'event', timestamp: 14, watermark: 100 },
    ]);
    expect(take()).toEqual(['1 early', '1 early', '1 late']);
  });

  it('can purge without firing, and take back its timer at the close', () => {
    const trigger = {
      onElement(action, { timers, closesAt }) {
        if (action === 'purge') return action;
        timers[action](closesAt);
        return 'continue';
      },
      onTimer: () => 'fire',
    };
    const { input, take } = drive(tumbling(10), { trigger });
    for (const action of ['set', 'purge', 'set']) input.push(action, 1);
    for (const action of ['set', 'delete']) input.push(action, 11);
    input.end();

    expect(take()).toEqual(['1 onTime']);
  });

  it('gets the states of windows that merge or grow, and loses their timers', () => {
    const merges = [];
    const onTimer = vi.fn(() => 'continue');
    const trigger = {
      onElement(name, ctx) {
        ctx.state = (ctx.state ?? '') + name;
        ctx.timers.set(ctx.timestamp);
        return 'continue';
      },
      onTimer,
      onMerge(states, ctx) {
        merges.push([states, ctx.window]);
        ctx.state = states.join('');
      },
    };
    const { input } = drive(session(10), { trigger });
    for (const [name, time] of [
      ['b', 20],
      ['a', 0],
      ['c', 10],
      ['d', 5],
      ['e', 25],
    ])
      input.push(name, time);
    input.end();

    expect(merges).toEqual([
      [['a', 'b'], { start: 0, end: 30 }],
      [['abcd'], { start: 0, end: 35 }],
    ]);
    expect(onTimer.mock.calls.map(([{ time }]) => time)).toEqual([25]);
  });

  it('fires once at the close, even if it then sets that timer again', () => {
    const trigger = {
      onElement: (_, { timers, closesAt }) => (timers.set(closesAt), 'continue'),
      onTimer: (_, { timers, closesAt }) => (timers.set(closesAt), 'fire'),
    };
    const { input, take } = drive(tumbling(10), { trigger, allowedLateness: 5 });
    input.push('x', 1);
    input.watermark(100);

    expect(take()).toEqual(['1 onTime']);
  });

  const repeating = (next) => ({
    onElement: (_, { timers }) => (timers.set(1), 'continue'),
    onTimer: ({ time }, ctx) => (ctx.timers.set(next(time, ctx)), 'fire'),
  });

  it.each([
    ['a later timer, in a global window', globalWindow(), repeating((time) => time + 1), 1],
    ['a later timer, in a time window', tumbling(10), repeating((time) => time + 1), 9],
    ['the same timer', tumbling(10), repeating((time) => time), 1],
    ['a timer past the watermark', globalWindow(), repeating((_, { watermark }) => watermark + 1), 2],
    ['the next tick', globalWindow(), continuousTrigger(5), 2],
  ])('cannot keep a flush from ending by always setting %s', (_, assigner, trigger, firings) => {
    const { input, output } = drive(assigner, { trigger });
    input.push('x', 0);
    input.end();

    expect(output.values).toHaveLength(firings);
    expect(output.completed).toBe(true);
  });

  it('is stopped if it keeps setting the timer that is firing', () => {
    const { input, output } = drive(tumbling(10), { trigger: repeating((time) => time) });
    input.push('x', 0);
    input.watermark(1);

    expect(output.error).toMatchObject({ code: 'LIMIT_REACHED' });
  });
});

describe('a custom assigner', () => {
  it('tells windows apart by any kind of identity, also where two have the same hash', () => {
    const byName = { assign: (name) => [{ name }], identify: ({ name }) => name, closesAt: () => Infinity };
    const names = ['', 0, null, false, 1, 1n, true, 'a', ['a']];
    const input = testInput();
    const output = record(input.event$.pipe(windowAll(byName, count())));
    for (const name of [...names, ...names]) input.push(name, 0);
    input.end();

    expect(output.values).toMatchObject(names.map((name) => ({ window: { name }, value: 2 })));
  });

  it('has its own window type, may merge, and needs no time', () => {
    const runs = {
      assign: (n) => [{ low: n, high: n }],
      identify: ({ low }) => low,
      closesAt: () => Infinity,
      merging: mergeNeighbors({
        compare: (a, b) => a.low - b.low,
        merge: (a, b) => (b.low <= a.high + 1 ? { low: a.low, high: Math.max(a.high, b.high) } : undefined),
      }),
    };
    const seen = observe(of(1, 7, 3, 2, 2).pipe(windowAll(runs, collect())));

    expect(seen.values).toEqual([
      { key: null, window: { low: 1, high: 3 }, value: [1, 3, 2, 2], timing: 'onTime' },
      { key: null, window: { low: 7, high: 7 }, value: [7], timing: 'onTime' },
    ]);
  });

  it('reports an event as late if its window has expired, whatever its timestamp', () => {
    const onLate = vi.fn();
    const { input } = drive(
      { assign: (due) => [due], identify: (due) => due, closesAt: (due) => due },
      { onLate },
    );
    input.watermark(10);
    for (const due of [10, 11]) input.push(due, 50);

    expect(onLate.mock.calls).toEqual([[{ key: null, value: 10 }]]);
  });
});

it.each([
  ['INVALID_RESULT', 'assign gave', { ...tumbling(10), assign: () => ({ start: 0, end: 10 }) }],
  ['INVALID_RESULT', 'identify gave', { ...tumbling(10), identify: (window) => window }],
  ['INVALID_RESULT', 'closesAt gave', { ...tumbling(10), closesAt: (window) => window.stop }],
  ['LIMIT_REACHED', 'trailing', { ...tumbling(10), assign: () => Array.from({ length: 10_001 }) }],
  ['INVALID_RESULT', 'the trigger gave undefined', tumbling(10), { trigger: { onElement() {} } }],
  [
    'INVALID_OPTION',
    "timer's time",
    tumbling(10),
    { trigger: { onElement: (_, ctx) => ctx.timers.set(NaN) } },
  ],
  ['INVALID_RESULT', 'the evictor gave', tumbling(10), { evictor: { before() {} } }],
  ['INVALID_NUMBER', 'delta gave NaN', tumbling(10), { trigger: deltaTrigger(1, (a, b) => a - b) }],
])('a faulty part gives %s: %s', (code, text, assigner, options) => {
  const { input, output } = drive(assigner, options);
  for (const time of [1, 2]) input.push('x', time);
  input.end();

  expect(output.error).toMatchObject({ code, message: expect.stringContaining(text) });
});

it.each([{ trigger: continuousTrigger(5) }, { evictor: timeEvictor(5) }])(
  'a global window needs time if its trigger or evictor does (%#)',
  (options) => {
    expect(observe(of(1).pipe(windowAll(globalWindow(), count(), options))).error).toMatchObject({
      code: 'NO_TIME',
    });
  },
);

it('closes a window again that had closed while the clock was ahead, and is kept for late events', () => {
  const [now, day] = [Date.UTC(2026, 0, 10), 86_400_000];
  vi.useFakeTimers({ now });
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const time$ = new Subject<number>();
  const output = record(
    time$.pipe(
      withWatermark({ timestamp: (time) => time }),
      windowAll({ ...tumbling('1m') }, count(), { allowedLateness: Infinity }),
    ),
  );
  for (const time of [now, now + day, now + 1, now + 60_000]) {
    vi.setSystemTime(time);
    time$.next(time);
  }

  expect(output.values.filter(({ window }) => window.start === now)).toMatchObject([
    { value: 1, timing: 'onTime' },
    { value: 2, timing: 'onTime' },
  ]);
});
