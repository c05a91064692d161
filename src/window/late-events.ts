import type { MonoTypeOperatorFunction } from 'rxjs';
import { type Duration, toMillis } from '../common/duration.js';
import { VERBOSE } from '../common/errors.js';
import { check, checkOptions } from '../common/options.js';
import { Relay, type Sink, UNTIMED } from '../core/runtime/channel.js';
import { noTime } from '../core/runtime/host.js';
import { Stream, toStream } from '../core/rxjs/stream.js';
import type { Assigner } from './assigners/assigner.js';
import { hasClosed } from './boundaries.js';

export interface LateEventsOptions<T> {
  /** Keeps only the events that these windows would drop. They must not be ones that merge. */
  windows?: Assigner<T, unknown> | undefined;
  /** As for the windows. Default: 0. */
  allowedLateness?: Duration | undefined;
}

/**
 * Keeps only the events that come at or behind the watermark. Each goes on just ahead of the watermark, so that
 * what follows can count it. It has no state, and so needs no id.
 *
 * @example
 * ```ts
 * of(12, 11, 9).pipe(withWatermark({ timestamp: (t) => t }), lateEvents({ windows: tumbling(10) })); // 9
 * ```
 */
export function lateEvents<T>(options: LateEventsOptions<NoInfer<T>> = {}): MonoTypeOperatorFunction<T> {
  const name = 'lateEvents';
  checkOptions(name, options, ['windows', 'allowedLateness']);
  const { windows, allowedLateness = 0 } = options;
  const isUsable = windows === undefined || (typeof windows?.assign === 'function' && !windows.merging);
  check(
    isUsable,
    name,
    'windows',
    VERBOSE && "ones that do not merge, such as tumbling('1m'). For sessions, use onLate",
    windows,
  );
  const lateness =
    allowedLateness === Infinity ? Infinity : toMillis(name, 'allowedLateness', allowedLateness);

  /** When the last of an event's windows closes. One that is in none is judged by its own time, as in Flink. */
  function closesAt(event: T, timestamp: number): number {
    const own = windows?.assign(event, timestamp) ?? [];
    if (!windows || own.length === 0) return timestamp;
    return own.reduce<number>((last, window) => Math.max(last, windows.closesAt(window)), -Infinity);
  }

  return (source) => {
    const { lineage, connect } = toStream(name, source);
    const expiryOf = (event: T, timestamp: number): number => closesAt(event, timestamp) + lateness;
    return new Stream(lineage, (out, mailbox, scope) =>
      connect(new LateEvents(out, expiryOf), mailbox, scope),
    );
  };
}

class LateEvents<T> extends Relay<T, T> {
  readonly #expiryOf: (event: T, timestamp: number) => number;
  #watermark = UNTIMED;

  constructor(out: Sink<T>, expiryOf: (event: T, timestamp: number) => number) {
    super(out);
    this.#expiryOf = expiryOf;
  }

  element(event: T, timestamp: number): void {
    try {
      if (!(timestamp > UNTIMED)) throw noTime('lateEvents', event);
      if (!hasClosed(this.#expiryOf(event, timestamp), this.#watermark)) return;
    } catch (error) {
      return this.out.error(error);
    }
    this.out.element(event, this.#watermark + 1);
  }

  override watermark(time: number): void {
    this.#watermark = time;
    this.out.watermark(time);
  }
}
