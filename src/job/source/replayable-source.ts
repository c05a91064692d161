import type { Observable } from 'rxjs';
import { show, TidemarkError } from '../../common/errors.js';
import { Slices } from '../../common/slices.js';
import { Lifetime, type Sink } from '../../core/runtime/channel.js';
import type { Mailbox } from '../../core/runtime/mailbox.js';
import { listen } from '../../core/rxjs/stream.js';
import type { SourceOptions } from '../options.js';
import { Source } from './source.js';

/** An event of a replayable source. Its offset is plain data from which the source can go on after it. */
export interface Replayed<T, Offset = number> {
  value: T;
  offset: Offset;
}

/** Gives a source's events from just past `after`, which is `undefined` at first. */
export type Replay<T, Offset> = (
  after: NoInfer<Offset> | undefined,
) => Observable<Replayed<T, Offset>> | Iterable<Replayed<T, Offset>> | AsyncIterable<Replayed<T, Offset>>;

/** An iterator of our own can tell that it has a backlog, though it gives nothing for a while. */
export interface Reader<T> extends AsyncIterator<T> {
  isBehind?(): boolean;
}

type Item<T> = Replayed<T, unknown>;

/** Ends a slice where a test has frozen the clock. */
const EVENTS_PER_SLICE = 20_000;

/** One pass over the source. The turns that it has waiting are void after a pause. */
class Reading extends Lifetime {
  reader: Reader<unknown> | undefined;
}

/**
 * A source that is read again from its stored offset whenever it resumes.
 * With one more private field V8 makes a dictionary of it, which slows a running sum by a quarter.
 */
export class ReplayableSource<T> extends Source<T> {
  #quietSince: number | undefined = Infinity;
  readonly #replay: Replay<T, unknown>;
  readonly #isBusy: () => boolean;
  #reading: Reading | undefined;
  #isStopped = false;
  #hasWarned = false;

  constructor(
    id: string,
    replay: Replay<T, unknown>,
    options: SourceOptions,
    out: Sink<T>,
    mailbox: Mailbox,
    isBusy: () => boolean,
  ) {
    super(id, options, out, mailbox);
    this.#replay = replay;
    this.#isBusy = isBusy;
  }

  /** For its `Origin`. An outage is no silence, since what was produced meanwhile is still to be read. */
  get quietSince(): number | undefined {
    return this.#reading?.reader?.isBehind?.() ? Infinity : this.#quietSince;
  }

  stopReading(): void {
    this.#isStopped = true;
    this.#reading?.close();
  }

  protected onResume(): void {
    const reading = (this.#reading = new Reading());
    this.#quietSince = Infinity;
    // After the operators' first turns, but outside any turn, so that a synchronous source need not be queued whole.
    this.mailbox.take(() => this.mailbox.between(() => void this.#read(reading)));
  }

  protected onPause(): void {
    this.#quietSince = Infinity;
    this.#reading?.close();
    this.#reading = undefined;
  }

  async #read(reading: Reading): Promise<void> {
    const error = (cause: unknown): void => this.#later(reading, () => this.finish({ error: cause }));
    const complete = (): void =>
      this.#later(reading, () => {
        this.end();
        this.#quietSince = undefined;
      });
    if (reading.closed || this.#isStopped) return;
    try {
      const items = this.#replay(this.position?.value.offset);
      if (typeof items !== 'object' || !items) throw this.#invalid(items, 'an Observable or an iterable');
      if ('subscribe' in items) {
        this.#quietSince = this.mailbox.clock.now();
        const next = (item: Item<T>): void => void this.#offer(reading, item);
        return listen(reading, (subscriber) => items.subscribe(subscriber), { next, error, complete });
      }
      if (Symbol.asyncIterator in items)
        await this.#pull(reading, (reading.reader = items[Symbol.asyncIterator]()), true);
      else if (Symbol.iterator in items) await this.#pull(reading, items[Symbol.iterator](), false);
      else throw this.#invalid(items, 'an Observable or an iterable');
      if (!reading.closed) complete();
    } catch (cause) {
      error(cause);
    }
  }

  /** Takes one item at a time, only when the job can handle it, and rests between slices. */
  async #pull(
    reading: Lifetime,
    iterator: Iterator<Item<T>> | AsyncIterator<Item<T>>,
    isAsync: boolean,
  ): Promise<void> {
    // Deferred, since a generator cannot be closed from within itself. Nobody is left to hear of a failure.
    reading.add(
      () =>
        void Promise.resolve()
          .then(() => iterator.return?.())
          .catch(() => {}),
    );
    const slices = new Slices(EVENTS_PER_SLICE);
    while (!reading.closed) {
      if (isAsync) this.#quietSince = this.mailbox.clock.now();
      const step = isAsync ? await iterator.next() : (iterator.next() as IteratorResult<Item<T>>);
      if (step.done || reading.closed) return;
      this.#quietSince = Infinity;
      if (!this.#offer(reading, step.value) || this.#isBusy())
        await this.mailbox.until(() => reading.closed || !this.#isBusy());
      if (slices.isOver()) await slices.rest();
    }
  }

  /** Returns whether the item was handled at once. */
  #offer(reading: Lifetime, item: Item<T>): boolean {
    if (!this.mailbox.enter()) {
      this.#later(reading, this.#handle.bind(this, item));
      return false;
    }
    this.#handle(item);
    this.mailbox.leave();
    return true;
  }

  #handle(item: Item<T>): void {
    if (item?.offset === undefined || !('value' in item))
      return this.finish({ error: this.#invalid(item, '{ value, offset } for each event') });
    const last = this.position?.value.offset;
    if (typeof last === 'number' && (item.offset as number) <= last) this.#warnOfRepeat(item.offset, last);
    this.emit(item.value, item.offset);
  }

  /** Not an error, since an offset is the source's own business and may count down. */
  #warnOfRepeat(offset: unknown, last: number): void {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    console.warn(
      `Tidemark: ${this.label}: the offset ${show(offset)} came after ${last}, so events may count twice. ` +
        'Give only those past `after`, and put retry or repeat behind job.replayable, not within it.',
    );
  }

  #later(reading: Lifetime, task: () => void): void {
    this.mailbox.take(() => reading === this.#reading && task());
  }

  #invalid(given: unknown, expected: string): TidemarkError {
    return new TidemarkError(
      'INVALID_RESULT',
      `${this.label}: a replayable source must give ${expected}; got ${show(given)}.`,
    );
  }
}
