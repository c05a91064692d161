import { Backoff } from '../../common/backoff.js';
import { Alarm } from '../../common/clock.js';
import { show, TidemarkError } from '../../common/errors.js';
import type { Context } from '../../core/runtime/engine.js';
import { outcomeOf } from '../../core/rxjs/outcome.js';
import { monotonicClock } from '../../core/rxjs/stream.js';
import type { Committer } from '../lifecycle/task.js';
import { type BatchLimits, batchesOf } from './batches.js';
import { type Delivery, type SendContext, SendError } from './delivery.js';
import type { Sent } from './numbering.js';
import type { SinkJob } from './sink-job.js';
import { type Entry, Unsent } from './unsent.js';

export interface OutboxSettings<T> extends BatchLimits {
  readonly send: (batch: Delivery<T>[], context: SendContext) => unknown;
  readonly onError: ((error: unknown, batch: Delivery<T>[], attempt: number) => unknown) | undefined;
  readonly linger: number;
}

/** What came of one call of `send`. */
interface Outcome {
  readonly delivered: readonly Entry[];
  readonly failure?: { readonly cause: unknown; readonly entries: readonly Entry[] };
}

const FIRST_RETRY = 250;

export function outboxIn<T>(job: SinkJob, namespace: string): Outbox<T> | undefined {
  return job.task?.committers.get(namespace) as Outbox<T> | undefined;
}

/** Sends the results of one `deliver`: the committed ones in order, a batch at a time, or else all at once. */
export class Outbox<T> implements Committer {
  readonly unsent: Unsent<T>;
  /** Those of the latest subscription. */
  settings: OutboxSettings<T>;
  readonly #job: SinkJob;
  readonly #label: string;
  readonly #closing = new AbortController();
  readonly #backoff = new Backoff(FIRST_RETRY);
  readonly #retry = new Alarm(monotonicClock, () => void this.#send());
  readonly #lingering = new Alarm(monotonicClock, () => this.#flush());
  /** The results that `rush` has under way. */
  readonly #rushed = new Set<Entry>();
  /** The entries before these places are durable, need linger no longer, and have been given by `sealForRush`. */
  #committed = 0;
  #due = 0;
  #described = 0;
  /** It is being sent, or waits for its retry. */
  #batch: readonly Entry[] | undefined;
  /** The receiver has asked to be left alone until this time on the monotonic clock. */
  #quietUntil = -Infinity;

  constructor(job: SinkJob, { label, state }: Context<T>, settings: OutboxSettings<T>) {
    this.unsent = new Unsent(state, job.settings.codec, label);
    this.settings = settings;
    this.#job = job;
    this.#label = label;
  }

  pending(): () => boolean {
    const committed = this.#committed;
    this.#flush();
    return () => !this.#closing.signal.aborted && this.unsent.start < committed;
  }

  cut(): () => void {
    const { end } = this.unsent;
    this.unsent.seal();
    return () => {
      this.#committed = end;
      this.#next();
    };
  }

  close(): void {
    this.#closing.abort();
    for (const alarm of [this.#retry, this.#lingering]) alarm.set(Infinity);
    this.#job.status.note(this.#label);
  }

  /** Settles the ids of all results, ahead of a checkpoint. Gives those that no earlier call or checkpoint has. */
  sealForRush(): Sent[] {
    const from = Math.max(this.#committed, this.#described);
    this.#described = this.unsent.end;
    this.unsent.seal();
    return this.unsent.describe(from);
  }

  /** Has a checkpoint taken now, and the present results sent right after it. */
  hurry(): void {
    this.#due = this.unsent.end;
    this.#job.save();
  }

  /** Sends every result whose id is settled, the newest first. What fails is left to the ordinary round. */
  rush(): void {
    if (this.#quietUntil > monotonicClock.now()) return;
    const entries = [...this.unsent.between(0, this.unsent.sealed)].filter(
      (entry) => !this.#rushed.has(entry),
    );
    // These requests are to outlive the job.
    const context = { signal: new AbortController().signal, unloading: true };
    for (const batch of [...batchesOf(entries, this.settings)].reverse()) {
      void this.#attempt(batch, context).then(({ delivered }) =>
        this.#inTurn(() => {
          for (const entry of batch) this.#rushed.delete(entry);
          this.unsent.remove(delivered);
          if (delivered.length > 0 && this.#retry.time < Infinity) this.#retry.setDelay(0);
          this.#next();
        }),
      );
      for (const entry of batch) this.#rushed.add(entry);
    }
  }

  #flush(): void {
    this.#due = Math.max(this.#due, this.#committed);
    this.#next();
  }

  #next(): void {
    if (this.#closing.signal.aborted) return;
    const { linger, maxBatch } = this.settings;
    const { start } = this.unsent;
    if (linger === 0) this.#due = this.#committed;
    if (Math.max(start, this.#due) >= this.#committed) this.#lingering.set(Infinity);
    else if (this.#lingering.time === Infinity) this.#lingering.setDelay(linger);
    if (this.#batch || this.#rushed.size > 0) return;

    const [batch, more] = batchesOf(this.unsent.between(0, this.#committed), this.settings);
    if (!batch || !(start < this.#due || batch.length === maxBatch || more || this.unsent.isCrowded)) return;
    this.#batch = batch;
    void Promise.resolve().then(() => this.#send());
  }

  async #send(): Promise<void> {
    const { signal } = this.#closing;
    if (signal.aborted) return;
    const quiet = this.#quietUntil - monotonicClock.now();
    if (quiet > 0) return this.#retry.setDelay(quiet);
    const batch = this.#batch?.filter(({ isGone }) => !isGone) ?? [];
    const { delivered, failure } =
      batch.length > 0 ? await this.#attempt(batch, { signal }) : { delivered: [] };
    if (signal.aborted) return;
    if (delivered.length > 0) this.#backoff.reset();
    const isSettled = !failure || this.#givesUp(failure.cause, failure.entries);
    this.#inTurn(() => {
      this.unsent.remove(delivered);
      if (!isSettled) return this.#retry.setDelay(this.#backoff.next());
      this.unsent.remove(failure?.entries ?? []);
      this.#backoff.reset();
      this.#batch = undefined;
      this.#job.status.report(this.#label);
      this.#next();
    });
  }

  async #attempt(batch: readonly Entry[], context: SendContext): Promise<Outcome> {
    try {
      const sending = this.settings.send(this.#deliveriesOf(batch), context);
      const reply = await outcomeOf(await sending, context.signal);
      const { ok, status } = (reply ?? {}) as Partial<Response>;
      if (ok === false && typeof status === 'number')
        throw new Error(`the receiver answered ${status}`, { cause: reply });
      return { delivered: batch };
    } catch (cause) {
      if (!(cause instanceof SendError)) return { delivered: [], failure: { cause, entries: batch } };
      this.#quietUntil = Math.max(this.#quietUntil, monotonicClock.now() + cause.retryAfter);
      const among = (ids: ReadonlySet<string>): Entry[] => batch.filter(({ id }) => ids.has(id));
      return { delivered: among(cause.delivered), failure: { cause, entries: among(cause.failed) } };
    }
  }

  /** Asks `onError`, and unless that drops the results, reports the failure. */
  #givesUp(cause: unknown, entries: readonly Entry[]): boolean {
    const isTemporary = cause instanceof SendError && cause.isTemporary;
    const ask = () => this.settings.onError?.(cause, this.#deliveriesOf(entries), this.#backoff.failures + 1);
    try {
      if (!isTemporary && ask() === 'drop') return true;
    } catch (error) {
      this.#job.fail(error);
      return false;
    }
    const problem = `could not send ${entries.length} results: ${show(cause)}. They are kept and retried.`;
    const error = new TidemarkError('DELIVERY_FAILED', `${this.#label}: ${problem}`, { cause });
    this.#job.status.report(this.#label, error);
    return false;
  }

  /** Made anew for each of the user's functions, which may take them apart. */
  #deliveriesOf(entries: readonly Entry[]): Delivery<T>[] {
    return entries.filter(({ isGone }) => !isGone).map((entry) => this.unsent.deliveryOf(entry));
  }

  #inTurn(task: () => void): void {
    this.#job.mailbox.take(() => this.#closing.signal.aborted || task());
  }
}
