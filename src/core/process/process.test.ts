import { map, of, range, Subject, take } from 'rxjs';
import { coProcess, keyBy, keyedProcess, processEvents, valueState } from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { restartable } from '../../../test/support/restartable.js';

const itself = keyBy((value) => value);
const counter = () =>
  keyedProcess({
    state: { seen: valueState(0) },
    *onEvent(_, { state }) {
      state.seen.set(state.seen.get() + 1);
      yield state.seen.get();
    },
  });

function timed(operator) {
  const input = testInput();
  return { input, output: record(input.event$.pipe(itself, operator)) };
}

describe('keyedProcess', () => {
  it('keeps state for each key and each subscription', () => {
    const count$ = of('a', '__proto__', 'a', ['a'], ['a']).pipe(itself, counter());
    for (const output of [record(count$), record(count$)]) {
      expect(output.values.map(({ value }) => value)).toEqual([1, 1, 2, 1, 2]);
      expect(output.completed).toBe(true);
    }
  });

  it('emits what is returned or yielded, with the key and the time of the event or timer', () => {
    const { input, output } = timed(
      keyedProcess({
        onEvent(_, { timestamp, timers }) {
          timers.set(timestamp + 5);
          return ['x', 'y'];
        },
        *onTimer(timer, { timestamp, watermark }) {
          yield { ...timer, timestamp, watermark };
        },
      }),
    );
    input.push('a', 1);
    input.watermark(5);
    expect(output.values).toHaveLength(2);
    input.watermark(6);
    expect(output.events).toEqual([
      { value: { key: 'a', value: 'x' }, timestamp: 1 },
      { value: { key: 'a', value: 'y' }, timestamp: 1 },
      { value: { key: 'a', value: { time: 6, domain: 'event', timestamp: 6, watermark: 6 } }, timestamp: 6 },
    ]);
  });

  it('stops a synchronous source when the subscriber leaves', () => {
    const onEvent = vi.fn((n) => [n]);
    record(range(1000).pipe(itself, keyedProcess({ onEvent }), take(2)));
    expect(onEvent).toHaveBeenCalledTimes(2);
  });

  it('passes on what a handler throws, after what it had yielded', () => {
    const error = new Error('mine');
    const output = record(
      of(1, 2).pipe(
        processEvents({
          *onEvent(n) {
            yield n;
            throw error;
          },
        }),
      ),
    );
    expect(output).toMatchObject({ values: [1], error });
  });

  it.each([
    ['INVALID_RESULT', /returned "abc"/, () => 'abc'],
    ['INVALID_RESULT', /returned \{n: 1\}/, () => ({ n: 1 })],
    ['INVALID_RESULT', /mapAsync/, async () => []],
    [
      'INVALID_RESULT',
      /must yield/,
      function* (n) {
        yield n;
        return [n];
      },
    ],
    ['NO_TIME', /ctx.timestamp/, (_, { timestamp }) => [timestamp]],
    ['NO_TIME', /'wall'/, (_, { timers }) => timers.set(5)],
    ['INVALID_TIMESTAMP', /timer at NaN/, (_, { timers }) => timers.set(NaN, 'wall')],
    ['INVALID_OPTION', /domain/, (_, { timers }) => timers.set(5, 'processing')],
  ])('fails with %s %s', (code, message, onEvent) => {
    const { error } = record(of(1).pipe(itself, keyedProcess({ onEvent, onTimer() {} })));
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
  });

  it('refuses an input without keys, and a timer without onTimer', () => {
    expect(record(of(1).pipe(counter())).error.code).toBe('INVALID_KEY');
    const forgetful = processEvents({ onEvent: (_, { timers }) => timers.set(1, 'wall') });
    expect(record(of(1).pipe(forgetful)).error.message).toMatch(/onTimer/);
  });

  it('refuses state that is used after its handler has returned', () => {
    let kept;
    record(
      of(1).pipe(processEvents({ state: { n: valueState(0) }, onEvent: (_, ctx) => void (kept = ctx) })),
    );
    expect(() => kept.state.n.set(1)).toThrow(/after their handler/);
  });

  it.each([
    [/onEvent must be a function/, {}],
    [/"onElement"/, { onElement() {} }],
    [/state.total must be made by valueState/, { state: { total: 0 }, onEvent() {} }],
    [/state must be an object such as/, { state: valueState(0), onEvent() {} }],
    [/onTimer must be a function/, { onEvent() {}, onTimer: 1 }],
  ])('throws %s when it is built', (message, handlers) => {
    expect(() => keyedProcess(handlers)).toThrow(message);
  });
});

describe('timers', () => {
  const chain = (next) =>
    keyedProcess({
      onEvent: (_, { timestamp, timers }) => timers.set(timestamp),
      *onTimer({ time }, { timers, watermark }) {
        if (next(time, watermark) !== undefined) timers.set(next(time, watermark));
        else yield time;
      },
    });

  it('fires a wall-time timer once, on the clock, with a timestamp that is not late', () => {
    vi.useFakeTimers({ now: 1000 });
    const { input, output } = timed(
      keyedProcess({
        onEvent(key, { now, timers }) {
          timers.set(now + 100, 'wall');
          if (key === 'gone') timers.delete(now + 100, 'wall');
        },
        onTimer: (timer, { now }) => [{ ...timer, now }],
      }),
    );
    for (const key of ['a', 'a', 'gone']) input.push(key, 7);
    vi.advanceTimersByTime(99);
    expect(output.events).toEqual([]);
    input.push('b', 8);
    vi.advanceTimersByTime(1);
    input.watermark(5000);
    vi.advanceTimersByTime(99);
    expect(output.events).toEqual([
      { value: { key: 'a', value: { time: 1100, domain: 'wall', now: 1100 } }, timestamp: 8 },
      { value: { key: 'b', value: { time: 1199, domain: 'wall', now: 1199 } }, timestamp: 5001 },
    ]);
  });

  it('keeps a wall-time timer over a restart', async () => {
    vi.useFakeTimers({ now: 0 });
    const handlers = { onEvent: (_, { timers }) => timers.set(100, 'wall'), onTimer: (_, { now }) => [now] };
    const running = await restartable((event$) => event$.pipe(processEvents(handlers, { id: 'p' })));
    running.left.push('a', 7);
    await running.restart();
    vi.advanceTimersByTime(100);
    await running.job.close();
    expect(running.events).toEqual([{ value: 100, timestamp: 7 }]);
  });

  it.each(['end', 'unsubscribe'])('drops wall-time timers on %s', (how) => {
    vi.useFakeTimers();
    const { input, output } = timed(
      keyedProcess({ onEvent: (_, { now, timers }) => timers.set(now + 1, 'wall'), onTimer: () => [1] }),
    );
    input.push('a', 0);
    if (how === 'end') input.end();
    else output.stop();
    expect([output.values, vi.getTimerCount()]).toEqual([[], 0]);
  });

  it('fires a timer at Infinity when the input ends, even without event time', () => {
    const atEnd = processEvents({ onEvent: (_, { timers }) => timers.set(Infinity), onTimer: () => ['end'] });
    expect(record(of(1, 2).pipe(atEnd)).values).toEqual(['end']);
  });

  it('takes a timer just past the watermark before there is one', () => {
    const { input, output } = timed(
      keyedProcess({
        onEvent: (_, ctx) => ctx.timers.set(ctx.watermark + 1),
        onTimer: (_, ctx) => [ctx.timestamp],
      }),
    );
    input.push('a', 5);
    input.watermark(0);
    expect(output.values).toEqual([{ key: 'a', value: Number.MIN_SAFE_INTEGER }]);
  });

  it('ends a flush in which a timer keeps setting the next', () => {
    const { input, output } = timed(chain((time) => time + 10));
    input.push('a', 0);
    input.end();
    expect(output.error).toMatchObject({
      code: 'LIMIT_REACHED',
      message: expect.stringMatching(/< Infinity/),
    });
  });

  it('ends a chain that never gets any later', () => {
    const { input, output } = timed(chain((time) => time));
    input.push('a', 0);
    input.watermark(0);
    expect(output.error).toMatchObject({ code: 'LIMIT_REACHED', message: expect.stringMatching(/later/) });
  });

  it('lets a chain of any length catch up with the watermark, and stop itself in a flush', () => {
    const { input, output } = timed(
      chain((time, watermark) => (watermark < Infinity ? time + 1 : undefined)),
    );
    input.push('a', 0);
    input.watermark(110_000);
    input.end();
    expect(output).toMatchObject({ values: [{ key: 'a', value: 110_001 }], completed: true });
  });
});

describe('coProcess', () => {
  const byKey = map(([key, value]) => ({ key, value }));
  const pricing = (right$) =>
    coProcess(right$, {
      state: { rate: valueState(1) },
      onLeft(price, { state, timers, timestamp }) {
        timers.set(timestamp);
        return [price * state.rate.get()];
      },
      onRight: (rate, { state }) => state.rate.set(rate),
      onTimer: () => ['timer'],
    });

  it('shares state between the sides, and fires timers by the slower one', () => {
    const [left, right] = [testInput(), testInput()];
    const output = record(left.event$.pipe(byKey, pricing(right.event$.pipe(byKey))));
    const values = () => output.values.splice(0).map(({ value }) => value);
    right.push(['eur', 2], 1);
    left.push(['eur', 10], 2);
    left.push(['usd', 10], 3);
    left.end();
    expect(values()).toEqual([20, 10]);
    right.watermark(2);
    expect([values(), output.completed]).toEqual([['timer'], false]);
    right.end();
    expect([values(), output.completed]).toEqual([['timer'], true]);
  });

  it('reports a side that is not keyed, or not an Observable', () => {
    expect(record(new Subject().pipe(pricing(of(null)))).error.code).toBe('INVALID_KEY');
    expect(() => pricing([])).toThrow(/right\$ must be an Observable/);
  });
});
