import { Backoff } from '../../common/backoff.js';
import { Alarm } from '../../common/clock.js';
import { show, TidemarkError } from '../../common/errors.js';
import { inSlices } from '../../common/slices.js';
import type { Context } from '../../core/runtime/engine.js';
import { outcomeOf } from '../../core/rxjs/stream.js';
import type { Row, Table } from '../../state/backend.js';
import { type Committer, Task } from '../lifecycle/task.js';
import type { SinkJob } from './sink-job.js';

/** A result with the id that it keeps for good. */
export interface Delivery<T> {
  id: string;
  value: T;
}

export interface DeliveryOptions<T> {
  /**
   * Sends up to 500 results. A promise is awaited, and an Observable subscribed until it completes.
   * It has failed if it throws, rejects, errors, or gives a `Response` that is not ok.
   */
  send: (batch: Delivery<T>[], context: { signal: AbortSignal }) => unknown;
  /** Hears of each failure. Return `'drop'` to give the batch up; otherwise it is retried. */
  onError?:
    ((error: unknown, batch: Delivery<T>[], attempt: number) => 'drop' | undefined | void) | undefined;
}

const TABLE = 'outbox';
const BATCH_SIZE = 500;
const FIRST_RETRY = 250;

/** The undelivered results of one `deliver`, oldest first, and the loop that sends the committed ones. */
export class Outbox<T> implements Committer {
  readonly #job: SinkJob;
  readonly #label: string;
  readonly #table: Table<string, T>;
  /** Rests on the first row that is in no batch yet. It is never run to its end, and so sees later rows too. */
  readonly #cursor: Iterator<Row<string, T>>;
  readonly #retry: Alarm;
  readonly #closing = new AbortController();
  #options: DeliveryOptions<T>;
  /** How many rows have ever been added, committed and taken into a batch. */
  #added: number;
  #committed = 0;
  #taken = 0;
  #batch: Delivery<T>[] | undefined;
  readonly #backoff = new Backoff(FIRST_RETRY);

  /** The outbox of an operator that is being opened. A resubscription finds the one that is still sending. */
  static of<T>(job: SinkJob, context: Context<T>, options: DeliveryOptions<T>): Outbox<T> {
    const namespace = context.state.namespace;
    const outbox =
      (job.task?.committers.get(namespace) as Outbox<T> | undefined) ?? new Outbox(job, context, options);
    outbox.#options = options;
    job.task?.committers.set(namespace, outbox);
    // Only a checkpoint tells what is committed. Right after a restore it has nothing to write.
    if (outbox.size > 0) job.save();
    job.election.watchClosedTabs?.((name) => adopt(job, name));
    return outbox;
  }

  private constructor(job: SinkJob, { label, state }: Context<T>, options: DeliveryOptions<T>) {
    this.#job = job;
    this.#label = label;
    this.#table = state.table(TABLE);
    this.#cursor = this.#table.rows()[Symbol.iterator]();
    this.#retry = new Alarm(job.mailbox.clock, () => void this.#send());
    this.#options = options;
    this.#added = this.#table.size;
  }

  get size(): number {
    return this.#table.size;
  }

  pending(): () => boolean {
    const committed = this.#committed;
    return () => !this.#closing.signal.aborted && this.#taken - (this.#batch?.length ?? 0) < committed;
  }

  add(id: string, value: T): void {
    if (this.#table.row(id)) return;
    this.#table.insert(id, value);
    this.#added++;
  }

  cut(): () => void {
    const added = this.#added;
    return () => {
      this.#committed = added;
      if (!this.#batch) this.#takeBatch();
    };
  }

  close(): void {
    this.#closing.abort();
    this.#retry.set(Infinity);
    this.#job.status.note(this.#label);
  }

  #takeBatch(): void {
    const length = this.#closing.signal.aborted ? 0 : Math.min(this.#committed - this.#taken, BATCH_SIZE);
    const batch = Array.from({ length }, () => {
      const { key, value } = this.#cursor.next().value as Row<string, T>;
      return { id: key, value };
    });
    this.#taken += length;
    this.#backoff.reset();
    this.#batch = length > 0 ? batch : undefined;
    if (this.#batch) void Promise.resolve().then(() => this.#send());
  }

  async #send(): Promise<void> {
    const { signal } = this.#closing;
    const batch = this.#batch ?? [];
    if (signal.aborted) return;
    try {
      const reply = await outcomeOf(await this.#options.send(copyOf(batch), { signal }), signal);
      const { ok, status } = (reply ?? {}) as Partial<Response>;
      if (ok === false && typeof status === 'number')
        throw new Error(`the receiver answered ${status}`, { cause: reply });
    } catch (cause) {
      if (signal.aborted || !this.#givesUp(cause, batch)) return;
    }
    this.#job.mailbox.take(() => {
      if (signal.aborted) return;
      for (const { id } of batch) this.#table.delete(id);
      this.#job.status.report(this.#label);
      this.#takeBatch();
    });
  }

  /** Asks `onError`, and unless that drops the batch, reports the failure and plans a retry. */
  #givesUp(cause: unknown, batch: Delivery<T>[]): boolean {
    try {
      if (this.#options.onError?.(cause, copyOf(batch), this.#backoff.failures + 1) === 'drop') return true;
    } catch (error) {
      this.#job.fail(error);
      return false;
    }
    const problem = `could not send ${batch.length} results: ${show(cause)}. They are kept and retried.`;
    this.#job.status.report(
      this.#label,
      new TidemarkError('DELIVERY_FAILED', `${this.#label}: ${problem}`, { cause }),
    );
    if (!this.#closing.signal.aborted) this.#retry.setDelay(this.#backoff.next());
    return false;
  }
}

/** For the user's functions, which may take it apart. */
const copyOf = <T>(batch: Delivery<T>[]): Delivery<T>[] => batch.map((delivery) => ({ ...delivery }));

/** Moves a closed tab's undelivered results to this job. A crash midway leaves them in both, with the same ids. */
async function adopt(job: SinkJob, name: string): Promise<void> {
  const closed = new Task(job.settings, name);
  try {
    await closed.connect();
    await closed.restore();
    const committers = [...(job.task?.committers ?? [])].filter(
      ([namespace]) => closed.state.of(namespace).countRows() > 0,
    );
    if (committers.length === 0) return;
    job.mailbox.take(() => {
      for (const [namespace, outbox] of committers) {
        if (outbox !== job.task?.committers.get(namespace)) continue;
        const tables = closed.state.of(namespace);
        for (const { key, value } of tables.table<string, unknown>(TABLE).rows())
          (outbox as Outbox<unknown>).add(key, value);
        tables.drop(TABLE);
      }
    });
    const { task } = job;
    await job.perform({ do: 'checkpoint' });
    const cut = await inSlices(closed.checkpoints.cut());
    if (task === job.task) await cut?.commit();
  } finally {
    await closed.checkpoints.close();
  }
}
