import { show, TidemarkError } from '../../common/errors.js';
import { Slices } from '../../common/slices.js';
import type { Sink } from '../../core/runtime/channel.js';
import type { Operator } from '../../core/runtime/job-link.js';
import { until } from '../../core/runtime/mailbox.js';
import { listen, monotonicClock } from '../../core/rxjs/stream.js';
import type { SourceOptions } from '../options.js';
import { pacing } from '../topology/pacing.js';
import { Reading } from './reading.js';
import type { Replay, ReplayContext, Replayed } from './replay.js';
import { Source, type SourceJob } from './source.js';

type Item<T> = Replayed<T, unknown>;

/** Ends a slice where a test has frozen the clock. */
const EVENTS_PER_SLICE = 20_000;

/** What a replayable source needs of its job. */
export interface ReplayingJob extends SourceJob {
  readonly topology: {
    readonly readings: Map<string, Reading>;
    readonly running: ReadonlySet<Operator>;
    mustWait: ((sourceId: string) => boolean) | undefined;
  };
  readonly task: { readonly committed: ReadonlyMap<string, unknown> } | undefined;
}

/**
 * A source that is read again from its stored offset whenever it resumes.
 * With more private fields V8 makes a dictionary of it, which slows a running sum by a quarter.
 */
export class ReplayableSource<T> extends Source<T, ReplayingJob> {
  readonly #replay: Replay<T, unknown>;
  readonly #listeners: ReadonlySet<() => void>;
  /** The turns that an earlier one has waiting are void. */
  #reading: Reading | undefined;
  #isStopped = false;
  #hasWarned = false;

  /** The listeners are called, in a turn, when it has caught up. */
  constructor(
    id: string,
    replay: Replay<T, unknown>,
    options: SourceOptions,
    out: Sink<T>,
    job: ReplayingJob,
    listeners: ReadonlySet<() => void>,
  ) {
    super(id, options, out, job);
    this.#replay = replay;
    this.#listeners = listeners;
  }

  stopReading(): void {
    this.#isStopped = true;
    this.#reading?.close();
  }

  protected onResume(): void {
    const { mailbox, status, topology } = this.job;
    const reading: Reading = (this.#reading = new Reading(
      () => this.#later(reading, () => this.#catchUp(reading)),
      (error) => status.report(`${this.label} commit`, error),
    ));
    topology.readings.set(this.id, reading);
    // After the operators' first turns, but outside any turn, so that a synchronous source need not be queued whole.
    mailbox.take(() => mailbox.between(() => void this.#read(reading)));
  }

  protected onPause(): void {
    const reading = this.#reading;
    this.#reading = undefined;
    if (!reading) return;
    // An outage is no silence, since what was produced meanwhile is still to be read.
    reading.quietSince = Infinity;
    reading.close();
  }

  async #read(reading: Reading): Promise<void> {
    const error = (cause: unknown): void => {
      if (!reading.closed) this.#later(reading, () => this.fail(cause));
    };
    const complete = (): void =>
      this.#later(reading, () => {
        this.#catchUp(reading);
        this.end();
        reading.quietSince = undefined;
      });
    if (reading.closed || this.#isStopped) return;
    try {
      const items = this.#replay(this.position?.value.offset, this.#contextOf(reading));
      if (typeof items !== 'object' || !items) throw this.#invalid(items, 'an Observable or an iterable');
      if (this.#listeners.size + this.job.status.listeners.size > 0) reading.watch();
      if ('subscribe' in items) {
        reading.wait((reading.quietSince = monotonicClock.now()));
        const next = (item: Item<T>): void => {
          const isCaughtUp = reading.isCaughtUp;
          reading.wait(Infinity);
          this.#offer(reading, item);
          if (!isCaughtUp) reading.wait(monotonicClock.now());
        };
        return listen(reading, (subscriber) => items.subscribe(subscriber), { next, error, complete });
      }
      if (Symbol.asyncIterator in items) await this.#pull(reading, items[Symbol.asyncIterator](), true);
      else if (Symbol.iterator in items) await this.#pull(reading, items[Symbol.iterator](), false);
      else throw this.#invalid(items, 'an Observable or an iterable');
      if (!reading.closed) complete();
    } catch (cause) {
      error(cause);
    }
  }

  #contextOf(reading: Reading): ReplayContext<unknown> {
    const { job } = this;
    const controller = new AbortController();
    const topic = `${this.label} problem`;
    reading.add(() => {
      controller.abort();
      job.status.post(topic);
    });
    return {
      signal: controller.signal,
      onCommit: (listener) => {
        reading.commitListeners.push(listener);
        void Promise.resolve().then(() =>
          reading.closed ? undefined : reading.commit(job.task?.committed.get(this.id)),
        );
      },
      setBacklog: (isBehind) => {
        if (isBehind === reading.isBehind) return;
        reading.isBehind = isBehind;
        if (!isBehind && !reading.isCaughtUp) this.#later(reading, () => this.#catchUp(reading));
      },
      setOffset: (offset) =>
        this.#later(reading, () => {
          if (!this.position || offset === undefined) return;
          this.position.value.offset = offset;
          this.position.touch();
        }),
      setError: (error) => (reading.closed ? undefined : job.status.report(topic, error)),
    };
  }

  #catchUp(reading: Reading): void {
    reading.catchUp();
    for (const listener of this.#listeners) listener();
    this.job.status.announce();
  }

  /** Takes one item at a time, only when the job can handle it, and rests between slices. */
  async #pull(
    reading: Reading,
    iterator: Iterator<Item<T>> | AsyncIterator<Item<T>>,
    isAsync: boolean,
  ): Promise<void> {
    const { mailbox, topology } = this.job;
    const mustWait = (): boolean =>
      (topology.mustWait ??= pacing([...topology.running], topology.readings))(this.id);
    // Deferred, since a generator cannot be closed from within itself. Nobody is left to hear of a failure.
    reading.add(
      () =>
        void Promise.resolve()
          .then(() => iterator.return?.())
          .catch(() => {}),
    );
    reading.isPulled = true;
    const slices = new Slices(EVENTS_PER_SLICE);
    while (!reading.closed) {
      if (isAsync) reading.wait((reading.quietSince = monotonicClock.now()));
      const step = isAsync ? await iterator.next() : (iterator.next() as IteratorResult<Item<T>>);
      if (step.done || reading.closed) return;
      if (isAsync) reading.wait((reading.quietSince = Infinity));
      if (!this.#offer(reading, step.value) || mustWait())
        await until(mailbox, () => reading.closed || !mustWait());
      if (slices.isOver()) await slices.rest();
    }
  }

  /** Returns whether the item was handled at once. */
  #offer(reading: Reading, item: Item<T>): boolean {
    const { mailbox } = this.job;
    if (!mailbox.enter()) {
      this.#later(reading, this.#handle.bind(this, item));
      return false;
    }
    this.#handle(item);
    mailbox.leave();
    return true;
  }

  #handle(item: Item<T>): void {
    if (item?.offset === undefined || !('value' in item))
      return this.fail(this.#invalid(item, '{ value, offset } for each event'));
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

  #later(reading: Reading, task: () => void): void {
    this.job.mailbox.take(() => reading === this.#reading && task());
  }

  #invalid(given: unknown, expected: string): TidemarkError {
    return new TidemarkError(
      'INVALID_RESULT',
      `${this.label}: a replayable source must give ${expected}; got ${show(given)}.`,
    );
  }
}
