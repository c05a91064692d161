import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { clock } from '../core/rxjs/stream.js';
import { Alarm } from './clock.js';
import { toMillis } from './duration.js';
import { show } from './errors.js';
import { isKey, keyId } from './keys.js';
import { Queue } from './queue.js';

describe('durations', () => {
  it.each([
    [0, 0],
    ['250ms', 250],
    ['1.1s', 1100],
    ['1.5m', 90_000],
    ['1h', 3_600_000],
    ['7d', 604_800_000],
  ])('reads %s', (given, millis) => {
    expect(toMillis('op', 'size', given)).toBe(millis);
  });

  it.each([-1, '-1s', 0.5, '0.5ms', NaN, Infinity, '5', '5 s', '5S', 's', '1..2s', null, undefined, {}])(
    'refuses %s by name',
    (given) => {
      expect(() => toMillis('op', 'size', given)).toThrow(/^op: size must be a duration.*got /);
    },
  );
});

describe('keys', () => {
  it('have the same id exactly when they are equal by value', () => {
    const part = fc.constantFrom(
      '',
      '1',
      1,
      1n,
      'true',
      true,
      null,
      'null',
      ',',
      '[',
      '\0',
      '1"1',
      '\0[]',
      '1n',
      Infinity,
    );
    const { key } = fc.letrec((tie) => ({
      key: fc.oneof({ maxDepth: 3 }, part, fc.array(tie('key'), { maxLength: 2 })),
    }));
    const print = (value) =>
      JSON.stringify(value, (_, each) => (Array.isArray(each) ? each : `${typeof each} ${each}`));
    fc.assert(
      fc.property(fc.array(key, { minLength: 200, maxLength: 200 }), (keys) => {
        expect(new Set(keys.map(keyId)).size).toBe(new Set(keys.map(print)).size);
      }),
    );
  });

  it('exclude undefined, NaN, objects, holes and cycles', () => {
    const cycle = [];
    cycle.push(cycle, cycle);
    const holed = Object.assign([], { 1: 'a' });
    expect(
      [undefined, NaN, {}, new Date(), [1, [undefined]], holed, cycle].filter((key) => isKey(key)),
    ).toEqual([]);
  });
});

it('shows any value briefly', () => {
  const cycle = { text: 'x'.repeat(10_000), list: Array.from({ length: 10_000 }) };
  cycle.self = cycle;
  expect(show(cycle).length).toBeLessThan(400);
  expect([1n, Symbol('s'), Object.create(null), new Map(), '5'].map((value) => show(value))).toEqual([
    '1n',
    'Symbol(s)',
    '{}',
    'Map {}',
    '"5"',
  ]);
});

it('queues in order across its compactions', () => {
  const queue = new Queue();
  const taken = [];
  for (let index = 0; index < 9000; index++) {
    queue.push(index);
    if (index % 3 > 0) taken.push(queue.shift());
  }
  while (queue.size > 0) taken.push(queue.shift());
  expect(taken).toEqual(Array.from({ length: 9000 }, (_, index) => index));
});

describe('an alarm', () => {
  it('sleeps past 2^31 ms, and rings once', () => {
    vi.useFakeTimers({ now: 0 });
    const ring = vi.fn();
    new Alarm(clock, ring).set(2 ** 32);
    vi.advanceTimersByTime(2 ** 32 - 1);
    expect(ring).not.toHaveBeenCalled();
    vi.advanceTimersByTime(1);
    expect([ring.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0]);
  });

  it('follows the last time that was set, and looks at the clock when it wakes', () => {
    vi.useFakeTimers({ now: 1000 });
    const rings = [];
    const alarm = new Alarm(clock, () => rings.push(Date.now()));
    for (const time of [1050, 1010, 1020]) alarm.set(time);
    vi.setSystemTime(900);
    vi.advanceTimersByTime(1000);
    expect(rings).toEqual([1020]);
  });
});
