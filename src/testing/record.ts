import { type Observable, Subscription } from 'rxjs';
import type { Sink } from '../core/runtime/channel.js';
import { Mailbox } from '../core/runtime/mailbox.js';
import { attach, clock, toStream } from '../core/rxjs/stream.js';

/** What a stream has sent so far. The arrays grow, and a test may empty them. */
export interface Recording<T> {
  readonly values: T[];
  /** The same values with their timestamps, which are `undefined` where there is no time. */
  readonly events: { value: T; timestamp: number | undefined }[];
  /** Each rise of the watermark. A flush is `Infinity`. */
  readonly watermarks: number[];
  readonly idle: boolean;
  readonly completed: boolean;
  readonly error: unknown;
  /** Unsubscribes. */
  stop(): void;
}

/** Subscribes to a stream, and keeps its values together with the time that subscribers do not see. */
export function record<T>(source: Observable<T>): Recording<T> {
  const subscription = new Subscription();
  const recording: { -readonly [Field in keyof Recording<T>]: Recording<T>[Field] } = {
    values: [],
    events: [],
    watermarks: [],
    idle: false,
    completed: false,
    error: undefined,
    stop: () => subscription.unsubscribe(),
  };
  const stream = toStream('record', source);
  let watermark = -Infinity;
  const sink: Sink<T> = {
    element(value, timestamp) {
      if (subscription.closed) return;
      recording.values.push(value);
      recording.events.push({ value, timestamp: timestamp > -Infinity ? timestamp : undefined });
    },
    watermark(time) {
      if (time > watermark && !subscription.closed) recording.watermarks.push(time);
      // It falls when event time starts again.
      if (time > -Infinity) watermark = time;
    },
    idle: (isIdle) => (recording.idle = isIdle),
    end(flush) {
      if (flush && stream.lineage.timed) sink.watermark(Infinity);
      recording.completed ||= !subscription.closed;
      recording.stop();
    },
    error(error) {
      if (!subscription.closed) recording.error = error;
      recording.stop();
    },
    due: () => Infinity,
  };
  const { job } = stream.lineage;
  attach(stream, job?.protection?.subscriber(sink) ?? sink, job?.mailbox ?? new Mailbox(clock), subscription);
  return recording;
}
