import type { Key } from '../../../common/keys.js';
import { hasRunAhead, type Sink, UNTIMED } from '../../../core/runtime/channel.js';
import type { JobLink, StreamLineage } from '../../../core/runtime/job-link.js';
import type { Note } from '../../../core/runtime/note.js';
import { PIECE, piecesOf } from '../client/outgoing.js';
import type { TaskContext } from './context.js';
import { type Entry, FORMAT, type Progress } from './messages.js';
import { bytesOf, partitionOf } from './placement.js';
import { failUnlessSkipped, notFromTask, unlessSkipped } from './writing.js';

/** Gives the values that an event becomes, each with the key that places it. */
export type Route = (event: unknown, send: (key: Key, value: unknown) => void) => void;

/** What is on its way to one task. */
interface Lane {
  text: string;
  /** The last that it has been told. */
  watermark: number;
}

/** A watermark that runs on with the clock moves in steps of this, since nobody here knows what other tasks wait for. */
const TICK = 1000;

/** The end of a shuffle at which events leave a task. It stores nothing: a restored job tells it where time stands. */
export class Sender implements Sink<unknown> {
  /** Where an error of the input goes. */
  onError: (error: unknown, midEvent?: boolean) => void = () => {};
  readonly #task: TaskContext;
  readonly #job: JobLink;
  readonly #input: StreamLineage;
  readonly #where: string;
  readonly #topic: string;
  readonly #route: Route;
  readonly #lanes: Lane[];
  #watermark = -Infinity;
  #isIdle = false;
  #lastProgress = '';

  constructor(task: TaskContext, input: StreamLineage, where: string, topic: string, route: Route) {
    this.#task = task;
    this.#job = input.job as JobLink;
    this.#input = input;
    this.#where = where;
    this.#topic = topic;
    this.#route = route;
    this.#lanes = Array.from({ length: task.tasks }, () => ({ text: '', watermark: -Infinity }));
  }

  element(event: unknown, timestamp: number): void {
    try {
      if (Number.isNaN(timestamp)) throw notFromTask(this.#where, event);
      this.#route(event, (key, value) => this.#send(key, [timestamp === UNTIMED ? null : timestamp, value]));
    } catch (error) {
      failUnlessSkipped(this.#job, error);
    }
  }

  /** By these a table behind the shuffle frees the rows that can no longer change, and a view drops what has merged. */
  note(note: Note): void {
    if (note.type !== 'ranked') this.#send(note.key, note);
  }

  watermark(time: number): void {
    unlessSkipped(this.#job, () => {
      const old = this.#watermark;
      if (time <= old && !hasRunAhead(old, time, this.#job.mailbox.now(), this.#input.maxAhead)) return;
      this.#watermark = time;
      this.#task.changed();
    });
  }

  idle(isIdle: boolean): void {
    unlessSkipped(this.#job, () => {
      if (isIdle !== this.#isIdle) this.#task.changed();
      this.#isIdle = isIdle;
    });
  }

  end(flush: boolean): void {
    if (flush) this.watermark(Infinity);
  }

  error(error: unknown, midEvent?: boolean): void {
    this.onError(error, midEvent);
  }

  due(): number {
    return Math.max(this.#watermark + TICK, Number.MIN_SAFE_INTEGER);
  }

  /** Adds all that waits to the transaction that is being cut. `offsets` are those of the job's sources, by id. */
  cut(offsets: ReadonlyMap<string, readonly [topic: string, offset: number]>): void {
    const { origins } = this.#input;
    const progress: Progress = {
      type: 'progress',
      watermark: this.#watermark,
      idleAt: this.#isIdle
        ? [...offsets].flatMap(([id, at]) => (origins.some((origin) => origin.id === id) ? [at] : []))
        : null,
      isCaughtUp: origins.every((origin) => origin.isCaughtUp()),
    };
    const text = this.#encode(progress);
    for (const [partition, lane] of this.#lanes.entries()) {
      if (text !== this.#lastProgress) this.#append(partition, text);
      lane.watermark = this.#watermark;
      this.#flush(partition);
    }
    this.#lastProgress = text;
  }

  /** With each element goes the watermark that was before it, so that it is late there only if it would be here. */
  #send(key: Key, entry: Entry): void {
    const partition = partitionOf(bytesOf(key), this.#lanes.length);
    const text = this.#encode(entry);
    unlessSkipped(this.#job, () => {
      const lane = this.#lanes[partition] as Lane;
      if (lane.watermark !== this.#watermark)
        this.#append(partition, this.#encode((lane.watermark = this.#watermark)));
      if (text.length <= PIECE) this.#append(partition, text);
      else {
        piecesOf(text).forEach((piece, index, { length }) =>
          this.#append(partition, this.#encode({ type: 'piece', text: piece, isLast: index === length - 1 })),
        );
      }
      this.#task.changed();
    });
  }

  #encode(entry: Entry): string {
    return this.#task.codec.encode(entry, () => `${this.#where}: an event`);
  }

  #append(partition: number, text: string): void {
    const lane = this.#lanes[partition] as Lane;
    if (lane.text.length + text.length > PIECE) this.#flush(partition);
    lane.text += lane.text ? `,${text}` : text;
  }

  #flush(partition: number): void {
    const task = this.#task;
    const lane = this.#lanes[partition] as Lane;
    if (!lane.text) return;
    const version = task.cluster.settings.job.version ?? 1;
    task.outgoing.add(
      this.#topic,
      partition,
      undefined,
      `[${FORMAT},${version},${task.partition},[${lane.text}]]`,
    );
    lane.text = '';
  }
}
