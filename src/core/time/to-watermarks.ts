import type { OperatorFunction } from 'rxjs';
import { type Duration, toMillis } from '../../common/duration.js';
import { checkOptions } from '../../common/options.js';
import { Relay, type Sink, UNTIMED } from '../runtime/channel.js';
import { noTime } from '../runtime/host.js';
import { hasWatermarks } from '../runtime/lineage.js';
import { Stream, toStream } from '../rxjs/stream.js';

/**
 * Emits the watermark in place of the events, each time it rises. While time runs on with the clock, that is once
 * in `every`, by default a second. The end of the input is no watermark. It has no state, and so needs no id.
 *
 * @example
 * ```ts
 * of(10, 8, 12).pipe(withWatermark({ timestamp: (t) => t }), toWatermarks()); // 9, 11
 * ```
 */
export function toWatermarks(
  options: { every?: Duration | undefined } = {},
): OperatorFunction<unknown, number> {
  checkOptions('toWatermarks', options, ['every']);
  const every = toMillis('toWatermarks', 'every', options.every ?? '1s', 1);
  return (source) => {
    const { lineage, connect } = toStream('toWatermarks', source);
    // Its values are neither a window's results nor a table's changes, whatever the events were.
    return new Stream({ ...lineage, lateness: undefined, table: undefined }, (out, mailbox, scope) =>
      connect(new Watermarks(out, every, hasWatermarks(lineage)), mailbox, scope),
    );
  };
}

class Watermarks extends Relay<unknown, number> {
  readonly #every: number;
  readonly #hasTime: boolean;
  #watermark = UNTIMED;

  constructor(out: Sink<number>, every: number, hasTime: boolean) {
    super(out);
    this.#every = every;
    this.#hasTime = hasTime;
  }

  element(event: unknown): void {
    if (!this.#hasTime) this.out.error(noTime('toWatermarks', event));
  }

  override watermark(time: number): void {
    const hasRisen = time > this.#watermark;
    this.#watermark = time;
    if (hasRisen && time < Infinity) this.out.element(time, time);
    this.out.watermark(time);
  }

  override note(): void {}

  override due(): number {
    return Math.min(this.#watermark > UNTIMED ? this.#watermark + this.#every : Infinity, this.out.due());
  }
}
