import { type Observable, Subject } from 'rxjs';
import { check, checkOptions } from '../common/options.js';
import { stateful } from '../core/rxjs/stateful.js';

/** An input whose events, watermarks and idleness a test sets by hand. */
export interface TestInput<T> {
  /** Pipe this. It has time already, so it needs no `withWatermark`. */
  readonly event$: Observable<T>;
  push(value: T, timestamp: number): void;
  watermark(time: number): void;
  /** Stops holding back a union or a join, until the next event or watermark. */
  idle(): void;
  /** Ends the input and its event time, which fires what is open. */
  end(): void;
}

type Step<T> = { value: T; timestamp: number } | { watermark: number } | { idle: true };

interface SourceOf {
  source<T>(id: string, event$: Observable<T>, options: { onEnd: 'flush' }): Observable<T>;
}

/**
 * Creates a hand-driven input. With `job` and `id` it is a live source of that job.
 *
 * @example
 * ```ts
 * const input = testInput<string>();
 * const output = record(input.event$.pipe(windowAll(tumbling(10), count())));
 * input.push('a', 1);
 * input.watermark(9); // output.events now has the window [0, 10)
 * ```
 */
export function testInput<T>(
  options: { job: SourceOf; id: string } | Record<string, never> = {},
): TestInput<T> {
  checkOptions('testInput', options, ['job', 'id']);
  const step$ = new Subject<Step<T>>();
  const source = options.job?.source(options.id, step$, { onEnd: 'flush' }) ?? step$;
  const checked = (name: string, time: number): number => {
    check(
      typeof time === 'number' && !Number.isNaN(time),
      'testInput',
      name,
      'a number of milliseconds',
      time,
    );
    return time;
  };
  return {
    event$: source.pipe(play),
    push: (value, timestamp) => step$.next({ value, timestamp: checked('timestamp', timestamp) }),
    watermark: (time) => step$.next({ watermark: checked('watermark', time) }),
    idle: () => step$.next({ idle: true }),
    end: () => step$.complete(),
  };
}

function play<T>(step$: Observable<Step<T>>): Observable<T> {
  return stateful<Step<T>, T>({
    name: 'testInput',
    options: {},
    givesTime: true,
    open: (context) => ({
      element(step) {
        context.setIdle('idle' in step);
        if ('timestamp' in step) context.out.element(step.value, step.timestamp);
        if ('watermark' in step) context.raise(step.watermark);
      },
    }),
  })(step$);
}
