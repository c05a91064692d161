import type { Observable } from 'rxjs';
import { show } from '../../../common/errors.js';
import { invalidKey, isKey, type Key, keyId } from '../../../common/keys.js';
import { check } from '../../../common/options.js';
import { type Change, isChange } from '../../../core/operators/change.js';
import type { StreamLineage } from '../../../core/runtime/job-link.js';
import { hasWatermarks } from '../../../core/runtime/lineage.js';
import { stateful } from '../../../core/rxjs/stateful.js';
import { Stream, toStream } from '../../../core/rxjs/stream.js';
import { share } from '../../../job/topology/share.js';
import { shuffleTopic } from '../client/topics.js';
import { arrivalsOf, inputTest } from './arrivals.js';
import type { TaskContext } from './context.js';
import { migrateMoves } from './moving-rows.js';
import { type Arrival, Receiver } from './receiver.js';
import { type Route, Sender } from './sender.js';
import { partitionSource, withOrigin } from './source.js';

export interface ShuffleOptions<T> {
  /**
   * For the changes of a table: places each row by this in place of its key, as before `groupRows` or `joinRows`.
   * A row for which it changes is deleted in one task and inserted in another.
   */
  by?: (T extends Change<infer K, infer V> ? (row: V, key: K) => Key : never) | undefined;
}

type By = (row: unknown, key: Key) => Key;

/** One shuffle in one task: what it sends to all tasks, and what it receives from them. */
export class Shuffle {
  /** Of its source, and of the operator that keeps its time. */
  readonly id: string;
  readonly topic: string;
  readonly sender: Sender;
  readonly output: Observable<unknown>;
  readonly #task: TaskContext;
  readonly #input: StreamLineage;
  readonly #by: By | undefined;
  readonly #catchUpListeners = new Set<() => void>();
  #receiver: Receiver | undefined;
  #isCaughtUp = false;

  constructor(
    task: TaskContext,
    name: string,
    input: Stream<unknown>,
    by: By | undefined,
    earlier: readonly Shuffle[],
  ) {
    const where = `${task.where}: task.shuffle ${show(name)}`;
    this.#task = task;
    this.#input = input.lineage;
    this.#by = by;
    this.id = `shuffle ${name}`;
    this.topic = shuffleTopic(task.cluster.settings, name);
    this.sender = new Sender(
      task,
      input.lineage,
      where,
      this.topic,
      by ? routeRows(where, by) : routeByKey(where),
    );

    const received = this.#receive(
      !!input.lineage.table && earlier.some((shuffle) => shuffle.#movesRowsTo(input.lineage)),
    );
    const { timed, isPartlyTimed = false, isEndless = false, lateness, table } = input.lineage;
    // The order of a ranking is each sender's own.
    const traits = {
      timed,
      isPartlyTimed,
      isEndless,
      lateness,
      table: table && { ...table, sort: undefined },
    };
    this.output = new Stream(
      { ...received.lineage, ...traits },
      share((out, mailbox, scope) => {
        this.sender.onError = (error, midEvent) => out.error(error, midEvent);
        for (const origin of input.lineage.origins) scope.add(origin.onCaughtUp(() => task.changed()));
        received.connect(out, mailbox, scope);
        input.connect(this.sender, mailbox, scope);
      }),
    );
  }

  /** The tasks that hold this one's event time back. */
  get waitingFor(): number[] {
    const senders = hasWatermarks(this.#input) ? (this.#receiver?.senders ?? []) : [];
    const slowest = Math.min(...senders.map(({ watermark, idleAt }) => (idleAt ? Infinity : watermark)));
    return senders.flatMap(({ watermark, idleAt }, sender) =>
      !idleAt && watermark === slowest && slowest < Infinity ? sender : [],
    );
  }

  /** Those of them that have read their partitions and found no event, where another has. */
  get silent(): number[] {
    const senders = this.#receiver?.senders ?? [];
    const isFirst = this.#input.origins.every(({ feeders }) => !feeders);
    if (!isFirst || !senders.some(({ watermark }) => Number.isFinite(watermark))) return [];
    return this.waitingFor.filter((at) => senders[at]?.watermark === -Infinity && senders[at].isCaughtUp);
  }

  async wake(signal: AbortSignal): Promise<void> {
    await this.#receiver?.wake(inputTest(this.#task, signal));
  }

  #movesRowsTo({ origins }: StreamLineage): boolean {
    return !!this.#by && origins.some(({ id }) => id === this.id);
  }

  #receive(rowsMove: boolean): Stream<unknown> {
    const [task, { id, topic }, { maxAhead }, listeners] = [
      this.#task,
      this,
      this.#input,
      this.#catchUpListeners,
    ];
    const source = partitionSource<Arrival>(task, {
      id,
      topic,
      onGap: { cure: 'Give the worker a new name, under which it reads its topics again.' },
      eventsOf: (chunk, from, signal) => arrivalsOf(task, topic, chunk, from, signal),
    });
    const isReadToEnd = (): boolean => source.lineage.origins.every((origin) => origin.isCaughtUp());
    // For a `lookup` that waits for its table, the backlog is also what the senders have not read yet.
    const review = (): void => {
      if (
        this.#isCaughtUp ||
        !isReadToEnd() ||
        !this.#receiver?.senders.every(({ isCaughtUp }) => isCaughtUp)
      )
        return;
      this.#isCaughtUp = true;
      for (const listener of listeners) listener();
    };
    const arrival$ = withOrigin(source, (origin) => {
      origin.onCaughtUp(review);
      return {
        feeders: this.#input.origins.flatMap((input) => [input.id, ...(input.feeders ?? [])]),
        isCaughtUp: () => this.#isCaughtUp,
        onCaughtUp(listener) {
          listeners.add(listener);
          return () => listeners.delete(listener);
        },
      };
    });
    const receive = stateful<Arrival, unknown>({
      name: 'task.shuffle',
      options: { id },
      givesTime: true,
      ...(rowsMove && { migrate: migrateMoves }),
      ...(maxAhead !== undefined && { maxAhead }),
      open: (context) =>
        (this.#receiver = new Receiver(context, task, { id, maxAhead, rowsMove, onProgress: review })),
    });
    return toStream('task.shuffle', receive(arrival$));
  }
}

function routeByKey(where: string): Route {
  return (event, send) => {
    const key = (event as { key?: unknown } | null | undefined)?.key;
    if (!isKey(key)) throw invalidKey(`${where} (which needs keyBy before it)`, key, event);
    send(key, event);
  };
}

function routeRows(where: string, by: By): Route {
  function placeOf(row: unknown, key: Key): Key | undefined {
    if (row === undefined) return undefined;
    // A row with no join key matches nothing, wherever it is.
    const place = by(row, key) ?? null;
    if (isKey(place)) return place;
    throw invalidKey(where, place, row);
  }
  return (event, send) => {
    const isTable = typeof event === 'object' && event !== null && isChange(event);
    check(isTable, where, 'with by, each event', 'a change of a table. For other events, use keyBy', event);
    const { key, before, after } = event;
    const [from, to] = [placeOf(before, key), placeOf(after, key)];
    if (from !== undefined && to !== undefined && keyId(from) === keyId(to)) return send(to, event);
    if (from !== undefined) send(from, { key, before, after: undefined });
    if (to !== undefined) send(to, { key, before: undefined, after });
  };
}
