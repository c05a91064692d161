import fc from 'fast-check';
import { from, of, range, take, throwError } from 'rxjs';
import {
  approxDistinct,
  collect,
  combine,
  count,
  distinctCount,
  keyBy,
  max,
  quantiles,
  sum,
  topN,
  trailing,
  withWatermark,
} from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { strict } from '../../test/support/strict-backend.js';
import { histories, METRICS, model, play } from '../../test/support/trailing.js';

function start(metrics, options = {}) {
  const input = testInput();
  const output = record(
    input.event$.pipe(
      keyBy(() => 'a'),
      trailing(metrics, options),
    ),
  );
  const answer = (time, event = time) => {
    input.push(event, time);
    return output.values.at(-1).value;
  };
  return { input, output, answer };
}

describe('the span', () => {
  it('holds an event 1 ms younger than itself, and not one exactly as old', () => {
    const { answer } = start({ times: { span: 10, of: collect() } });
    expect([0, 9, 10, 10, 20].map((time) => answer(time).times)).toEqual([
      [0],
      [0, 9],
      [9, 10],
      [9, 10, 10],
      [20],
    ]);
  });

  it('lets a whole bucket go once its start is a span old', () => {
    const { answer } = start({ times: { span: 20, resolution: 10, of: collect() } });
    expect([0, 9, 19, 20].map((time) => answer(time).times)).toEqual([[0], [0, 9], [0, 9, 19], [19, 20]]);
  });

  it('shows an event out of order its own bucket, but no later one', () => {
    const { answer } = start({ times: { span: 30, resolution: 10, of: collect() } });
    [5, 18, 20].forEach((time) => answer(time));
    expect(answer(12).times).toEqual([5, 18, 12]);
    expect(answer(21).times).toEqual([5, 18, 12, 20, 21]);
  });

  it('does not drift after a huge number has left it', () => {
    const { answer } = start({ total: { span: 2, of: sum((n) => n) } });
    answer(0, 1e18);
    answer(1, 0.25);
    expect(answer(2, 0.5).total).toBe(0.75);
  });

  it('gives what brute force gives, under any disorder, watermarks and rounding', () => {
    fc.assert(
      fc.property(histories, ({ sizes, steps }) => {
        vi.spyOn(console, 'warn').mockImplementation(() => {});
        const input = testInput();
        const output = record(
          input.event$.pipe(
            keyBy((event) => event.key),
            trailing(METRICS(sizes)),
          ),
        );
        for (const step of steps) play(input, step);
        expect(output.values).toEqual(model(METRICS(sizes), steps));
      }),
      { numRuns: 200 },
    );
  });
});

describe('an event behind the watermark', () => {
  const metrics = { short: { span: 10, of: collect() }, long: { span: 100, of: collect() } };

  it('counts and is answered from the buckets that are left, with one warning', () => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    const { input, answer } = start(metrics);
    [0, 80, 95].forEach((time) => answer(time));
    input.watermark(99);
    expect(answer(96)).toEqual({ short: [95, 96], long: [80, 95, 96] });
    expect(answer(85)).toEqual({ short: [85], long: [80, 85] });
    expect(answer(100)).toEqual({ short: [95, 96, 100], long: [80, 85, 95, 96, 100] });
    expect(warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('Raise maxDelay'));
  });

  it('is late once no metric could count it again', () => {
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const onLate = vi.fn();
    const { input, output } = start(metrics, { onLate });
    input.watermark(99);
    input.push('late', 0);
    input.push('kept', 1);
    expect(onLate).toHaveBeenCalledExactlyOnceWith({ key: 'a', value: 'late' });
    expect(output.values.map(({ event }) => event)).toEqual(['kept']);
  });
});

// The strict backend keeps emptying the cache that saves this work.
describe.skipIf(strict.isOn)('the work for an event', () => {
  const scattered = (n) => Array.from({ length: n }, (_, i) => (i * 7919) % n);

  it.each([
    ['in order', (n) => Array.from({ length: n }, (_, i) => i)],
    ['in reverse', (n) => Array.from({ length: n }, (_, i) => n - i)],
    ['scattered', scattered],
  ])('is a logarithmic number of merges, %s', (_, times) => {
    const events = 2 ** 13;
    let merges = 0;
    const counting = { ...count(), merge: (a, b) => (merges++, a + b) };
    const { answer } = start({ n: { span: events / 2, of: counting } });
    for (const time of times(events)) answer(time);
    expect(merges / events).toBeLessThan(3 * Math.log2(events));
  });

  it('merges no sets for distinctCount, even inside combine', () => {
    const users = distinctCount((n) => n);
    const merge = vi.spyOn(users, 'merge');
    const { answer } = start({ all: { span: 1000, of: combine({ users, events: count() }) } });
    for (const time of scattered(2000)) answer(time);
    expect(answer(2000)).toEqual({ all: { users: 1000, events: 1000 } });
    expect(merge.mock.calls.length).toBe(0);
  });

  it.each([approxDistinct((n) => n), quantiles((n) => n, [0.5])])(
    'merges sketches only when a bucket leaves the span',
    (sketch) => {
      const merge = vi.spyOn(sketch, 'merge');
      const { answer } = start({ sketch: { span: 1000, resolution: 250, of: sketch } });
      for (let time = 0; time < 2000; time++) answer(time);
      expect(merge.mock.calls.length).toBeLessThan(40);
    },
  );
});

describe('as an operator', () => {
  const counted = (source, metrics = { n: { span: 2, of: count() } }) =>
    source.pipe(
      withWatermark({ timestamp: (time) => time }),
      keyBy(() => 'a'),
      trailing(metrics),
    );

  it('emits key, event and metrics at the time of the event, and completes', () => {
    const output = record(counted(of(1, 2)));
    expect(output.events).toEqual([
      { value: { key: 'a', event: 1, value: { n: 1 } }, timestamp: 1 },
      { value: { key: 'a', event: 2, value: { n: 2 } }, timestamp: 2 },
    ]);
    expect(output.completed).toBe(true);
  });

  it('keeps any names, in the order given', () => {
    const names = ['z', '__proto__', '', '日本'];
    const metrics = Object.fromEntries(names.map((name) => [name, { span: 5, of: count() }]));
    const [{ value }] = record(counted(of(1), metrics)).values;
    expect(Object.entries(value)).toEqual(names.map((name) => [name, 1]));
  });

  it('stops a synchronous source when unsubscribed', () => {
    let pulled = 0;
    function* endless() {
      for (;;) yield ++pulled;
    }
    expect(record(counted(from(endless())).pipe(take(2))).values).toHaveLength(2);
    expect(pulled).toBe(2);
  });

  it('passes errors on, and raises those of its selectors', () => {
    expect(record(counted(throwError(() => 'broken'))).error).toBe('broken');
    const metrics = { top: { span: 5, of: max((n) => (n < 2 ? n : NaN)) } };
    expect(record(counted(range(3), metrics)).error.code).toBe('INVALID_NUMBER');
  });

  it('needs a time that is finite', () => {
    const metrics = { top: { span: 5, of: topN(1, () => 1) } };
    expect(record(of({ key: 'a', value: 1 }).pipe(trailing(metrics))).error.code).toBe('NO_TIME');
    const { input, output } = start(metrics);
    input.push(1, Infinity);
    expect(output.error.code).toBe('INVALID_TIMESTAMP');
  });

  it.each([
    [{}, 'metrics must be'],
    [{ n: count() }, 'metric "n": each option must be'],
    [{ n: { of: count() } }, 'span must be'],
    [{ n: { span: 0, of: count() } }, 'span must be'],
    [{ n: { span: '1h', resolution: 0, of: count() } }, 'resolution must be'],
    [{ n: { span: '1h', resolution: 3_600_001, of: count() } }, 'resolution must be at most the span, "1h"'],
    [{ n: { span: '1h', of: count } }, 'of must be an aggregator'],
    [{ n: { span: '1h', of: { ...count(), merge: undefined } } }, 'an aggregator with merge'],
  ])('refuses bad metrics when built (%#)', (metrics, message) => {
    expect(() => trailing(metrics)).toThrow(message);
  });
});
