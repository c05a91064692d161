import {
  bufferCount,
  catchError,
  defer,
  delay,
  filter,
  finalize,
  from,
  map,
  merge,
  mergeMap,
  NEVER,
  Observable,
  of,
  repeat,
  retry,
  share,
  skipLast,
  startWith,
  Subject,
  take,
  tap,
  throwError,
} from 'rxjs';
import { TestScheduler } from 'rxjs/testing';
import {
  aggregate,
  count,
  keepTime,
  keyBy,
  reduce,
  tumbling,
  union,
  windowBy,
  withWatermark,
} from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { describeResult, observe } from '../../../test/support/streams.js';

const timed = (options = {}) => withWatermark({ timestamp: (ts) => ts, ...options });
const counted = (source) =>
  source.pipe(
    keyBy(() => 'a'),
    windowBy(tumbling(10), count()),
    map(describeResult),
  );
const handMade = (source) => new Observable((subscriber) => source.subscribe(subscriber));
const stamps = (recording) => recording.events.map(({ timestamp }) => timestamp);

describe('RxJS operators between ours', () => {
  it('see plain values, and keep timestamps and watermarks', () => {
    const seen = [];
    const output = record(
      of(1, 5, 12).pipe(
        timed(),
        tap((value) => seen.push(value)),
        filter((ts) => ts !== 12),
        mergeMap((ts) => [`x${ts}`, `y${ts}`]),
        map((text) => text.toUpperCase()),
      ),
    );
    expect(seen).toEqual([1, 5, 12]);
    expect([output.values, stamps(output), output.watermarks]).toEqual([
      ['X1', 'Y1', 'X5', 'Y5'],
      [1, 1, 5, 5],
      [0, 4, 11, Infinity],
    ]);
  });

  it('give a held value the time of the input that releases it, or of the last at the end', () => {
    expect(stamps(record(of(1, 2, 3).pipe(timed(), skipLast(1))))).toEqual([2, 3]);
    expect(observe(of(1, 2, 3).pipe(timed(), bufferCount(2), counted)).values).toEqual(['a [0,10) = 2']);
  });

  it('give watermarks to every subscriber of a share, also after the first has left', () => {
    const event$ = new Subject();
    const shared$ = event$.pipe(timed(), share());
    const [first, second] = [
      observe(shared$.pipe(counted)),
      observe(
        shared$.pipe(
          filter((ts) => ts < 20),
          counted,
        ),
      ),
    ];
    for (const ts of [1, 10]) event$.next(ts);
    first.subscription.unsubscribe();
    event$.next(20);
    expect([first.values, second.values]).toEqual([['a [0,10) = 1'], ['a [0,10) = 1', 'a [10,20) = 1']]);
    second.subscription.unsubscribe();
    expect(event$.observed).toBe(false);
  });

  it('keep the watermarks of separate subscriptions apart', () => {
    const inputs = [new Subject(), new Subject()];
    let next = 0;
    const result$ = defer(() => inputs[next++]).pipe(
      timed(),
      map((ts) => ts),
      counted,
    );
    const seen = [observe(result$), observe(result$)];
    inputs[1].next(1);
    inputs[0].next(100);
    expect(seen[1].values).toEqual([]);
  });

  it('carry on over a retry, without flushing', () => {
    const attempts = [
      [1, 2],
      [3, 10],
    ];
    const flaky$ = defer(() =>
      merge(from(attempts.shift()), attempts.length > 0 ? throwError(() => 'down') : NEVER),
    );
    expect(observe(flaky$.pipe(timed(), retry(), counted)).values).toEqual(['a [0,10) = 3']);
  });

  it('do not lend their time to a value that downstream code causes', () => {
    const side$ = new Subject();
    const output = record(
      of(1).pipe(
        timed(),
        mergeMap((ts) => merge(side$.pipe(take(1)), of(ts))),
        tap((value) => value === 1 && side$.next('side')),
      ),
    );
    expect(output.events).toEqual([
      { value: 1, timestamp: 1 },
      { value: 'side', timestamp: undefined },
    ]);
  });

  it.each([
    ['delay', delay(1)],
    ['a promise', mergeMap(async (ts) => ts)],
    ['startWith', startWith(0)],
    [
      'a catchError fallback',
      (source) =>
        source.pipe(
          map(() => {
            throw new Error('boom');
          }),
          catchError(() => of(1)),
        ),
    ],
    ['merge', (source) => merge(source, NEVER)],
    ['a hand-made operator', handMade],
  ])('lose time through %s, which a window says and withWatermark mends', async (_, operator) => {
    const lost$ = of(1).pipe(timed(), operator);
    await expect(lost$.pipe(counted).forEach(() => {})).rejects.toMatchObject({
      code: 'NO_TIME',
      message: expect.stringMatching(/mapAsync, union or keepTime/),
    });
    const seen = [];
    await lost$.pipe(timed(), take(1), counted).forEach((value) => seen.push(value));
    expect(seen).toEqual(['a [0,10) = 1']);
  });

  it('keep time through keepTime, also with a share inside', () => {
    const event$ = new Subject();
    const upstream = vi.fn();
    const kept$ = event$.pipe(
      timed(),
      tap(upstream),
      keepTime((source) => source.pipe(handMade, share())),
    );
    const seen = [observe(kept$.pipe(counted)), observe(kept$.pipe(counted))];
    for (const ts of [1, 10]) event$.next(ts);
    expect([seen[0].values, seen[1].values, upstream.mock.calls.length]).toEqual([
      ['a [0,10) = 1'],
      ['a [0,10) = 1'],
      2,
    ]);
  });
});

describe('a subscription', () => {
  const totals = (source) =>
    source.pipe(
      keyBy(() => 'a'),
      aggregate(count()),
      map(({ value }) => value),
    );

  it('has state of its own', () => {
    const total$ = of(1, 2).pipe(totals);
    expect([observe(total$).values, observe(total$.pipe(repeat(2))).values]).toEqual([
      [1, 2],
      [1, 2, 1, 2],
    ]);
  });

  it('stops a synchronous source, also one that it subscribes to again', () => {
    let pulled = 0;
    function* numbers() {
      for (;;) yield ++pulled;
    }
    expect(observe(from(numbers()).pipe(timed(), totals, take(1))).values).toEqual([1]);
    expect(pulled).toBe(1);
    const sources = [throwError(() => 'down'), from(numbers())];
    expect(observe(defer(() => sources.shift()).pipe(totals, retry(), take(2))).values).toEqual([1, 2]);
    expect(pulled).toBe(3);
  });

  it('fires open windows on completion, but not on an error or on unsubscribing', () => {
    const finish = [
      (event$) => event$.complete(),
      (event$) => event$.error('down'),
      (_, seen) => seen.subscription.unsubscribe(),
    ];
    const outcomes = finish.map((end) => {
      const event$ = new Subject();
      const finalized = vi.fn();
      const seen = observe(event$.pipe(finalize(finalized), timed(), counted));
      event$.next(1);
      end(event$, seen);
      return [seen.values, seen.completed, seen.error, finalized.mock.calls.length];
    });
    expect(outcomes).toEqual([
      [['a [0,10) = 1'], true, undefined, 1],
      [[], false, 'down', 1],
      [[], false, undefined, 1],
    ]);
  });

  it('handles an event pushed from a subscriber after the current one, on any input', () => {
    const [left, right] = [new Subject(), new Subject()];
    const order = [];
    union(left, right)
      .pipe(totals)
      .subscribe((total) => {
        order.push(`begin ${total}`);
        if (total === 1) for (const input of [right, left]) input.next(0);
        order.push(`end ${total}`);
      });
    left.next(0);
    expect(order).toEqual([1, 2, 3].flatMap((total) => [`begin ${total}`, `end ${total}`]));
  });

  it('runs synchronously inside the turn of another', () => {
    expect(
      observe(
        of(1, 10).pipe(
          timed(),
          mergeMap(() => of(0, 0).pipe(totals)),
          counted,
        ),
      ).values,
    ).toEqual(['a [0,10) = 2', 'a [10,20) = 2']);
  });

  it('gets what a callback throws, unchanged, and lets go of the source', () => {
    const boom = new Error('boom');
    const event$ = new Subject();
    const seen = observe(
      event$.pipe(
        keyBy(() => 'a'),
        reduce(() => {
          throw boom;
        }),
      ),
    );
    for (const value of [1, 2, 3]) event$.next(value);
    expect([seen.values.length, seen.error === boom, event$.observed]).toEqual([1, true, false]);
  });

  it('refuses an id with no job', () => {
    expect(
      observe(
        NEVER.pipe(
          keyBy(() => 'a'),
          aggregate(count(), { id: 'x' }),
        ),
      ).error,
    ).toMatchObject({ code: 'NO_JOB' });
  });

  it('runs on marble time, and leaves no timer', () => {
    new TestScheduler((actual, expected) => expect(actual).toEqual(expected)).run(
      ({ cold, expectObservable }) => {
        expectObservable(cold('ab', { a: 1, b: 2 }).pipe(timed({ advanceAfter: 100 }), counted)).toBe(
          '101ms x',
          { x: 'a [0,10) = 2' },
        );
      },
    );
  });
});

describe('union', () => {
  const pair = () => {
    const inputs = [testInput(), testInput()];
    return [...inputs, record(union(inputs[0].event$, inputs[1].event$))];
  };

  it('follows the slowest input that is not idle, and never goes back', () => {
    const [left, right, output] = pair();
    left.watermark(10);
    right.watermark(3);
    right.idle();
    right.push('back', 4);
    left.watermark(20);
    right.watermark(15);
    expect([output.watermarks, output.values]).toEqual([[3, 10, 15], ['back']]);
  });

  it('is idle, not finished, when one input has finished and the other is idle (case 4)', () => {
    const [left, right, output] = pair();
    left.end();
    right.watermark(0);
    right.idle();
    expect([output.watermarks, output.idle]).toEqual([[0], true]);
    right.end();
    expect([output.watermarks, output.completed]).toEqual([[0, Infinity], true]);
  });

  it('reads a stream that it is given twice only once', () => {
    const once$ = from([1, 2].values());
    expect(observe(union(once$, once$)).values).toEqual([1, 1, 2, 2]);
  });
});
