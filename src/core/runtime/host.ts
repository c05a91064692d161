import { errorOf, show, type TidemarkError, VERBOSE } from '../../common/errors.js';
import { invalidKey, isKey } from '../../common/keys.js';
import type { Tables } from '../../state/backend.js';
import { dueAfter, type Sink, UNTIMED } from './channel.js';
import { EngineContext } from './context.js';
import type { Definition, Engine } from './engine.js';
import type { StreamLineage } from './job-link.js';
import type { Mailbox } from './mailbox.js';
import type { Note } from './note.js';

export const LOST_CURES =
  VERBOSE &&
  'Values lose their time and their job through delay, promises, startWith, a catchError fallback, merge, groupBy ' +
    'and hand-made operators. Use keyBy, mapAsync, union or keepTime, or move that step before the source.';

export function noTime(where: string, event: unknown): TidemarkError {
  const message =
    VERBOSE &&
    `${where}: the event ${show(event)} has no timestamp. Put withWatermark or withProcessingTime before it, after any job.source. ${LOST_CURES}`;
  return errorOf('NO_TIME', message, where, event);
}

export function endless(where: string, value: unknown): TidemarkError {
  const message =
    VERBOSE &&
    `${where}: ${show(value)} has no finite time, like the result of a global window or a match at the end of the input. Add withWatermark before this.`;
  return errorOf('INVALID_TIMESTAMP', message, where, value);
}

const CLOSED: Engine<unknown> = { element() {} };

/**
 * Puts an engine on the channel: checks its input, feeds it time, and reports what it throws.
 * A job opens and closes the engine as state comes and goes, while the host stays connected.
 */
export class Host<T, R> implements Sink<T> {
  declare readonly definition: Definition<T, R>;
  declare readonly label: string;
  declare readonly lineage: StreamLineage;
  declare readonly out: Sink<R>;
  declare readonly mailbox: Mailbox;
  /** The engine that was opened last, which can still be read once it is closed. */
  engine: Engine<T> | undefined;
  context: EngineContext<R> | undefined;
  #running: Engine<T> = CLOSED;
  #hasInputEnded = false;
  #finished = false;
  readonly #keyed: boolean;
  readonly #givesTime: boolean;

  constructor(definition: Definition<T, R>, lineage: StreamLineage, out: Sink<R>, mailbox: Mailbox) {
    const { name, options } = definition;
    this.definition = definition;
    this.label = options.id === undefined ? name : `${name} ${show(options.id)}`;
    this.lineage = lineage;
    this.out = out;
    this.mailbox = mailbox;
    this.#keyed = definition.keyed ?? false;
    this.#givesTime = definition.givesTime ?? false;
  }

  open(state: Tables): void {
    const context = (this.context = new EngineContext(this, state));
    this.lineage.job?.skipper?.watch(this, context);
    context.guard(() => {
      const engine = (this.engine = this.#running = this.definition.open(context));
      context.afterTurn(() => {
        this.announce();
        engine.start?.();
        // The engine before was holding the end back. Only state that has been flushed is flushed again.
        if (this.#hasInputEnded) engine.signals?.end(context.watermark === Infinity);
      });
    });
  }

  /** Says where the output stands, for those who missed it: a union, which stores nothing, or a new subscriber. */
  announce(): void {
    const { context } = this;
    context?.guard(() => {
      const { watermark, idle } = this.#running.sent ?? context.progress.value;
      this.out.watermark(watermark);
      this.out.idle(idle);
    });
  }

  close(): void {
    this.context?.close();
    this.#running.close?.();
    this.#running = CLOSED;
  }

  element(value: T, timestamp: number): void {
    try {
      if (!Number.isFinite(timestamp)) this.#checkTime(value, timestamp);
      if (this.#keyed && typeof (value as { key?: unknown } | undefined)?.key !== 'string')
        this.#checkKey(value);
      this.#running.element(value, timestamp);
    } catch (error) {
      this.fail(error);
    }
  }

  note(note: Note): void {
    this.context?.guard(() => this.#running.note?.(note));
  }

  watermark(time: number): void {
    const { context } = this;
    if (!this.#givesTime && context && time < context.watermark) context.rewind(time, this.lineage.maxAhead);
    if (!this.#givesTime || time === Infinity) this.raise(time);
  }

  idle(isIdle: boolean): void {
    if (!this.#givesTime) this.setIdle(isIdle);
  }

  raise(time: number): void {
    const { context } = this;
    if (!context || context.closed || time <= context.watermark) return;
    try {
      this.#advance(context, time);
      if (!context.closed) (this.#running.signals ?? this.out).watermark(time);
    } catch (error) {
      this.fail(error);
    }
  }

  setIdle(isIdle: boolean): void {
    const { context } = this;
    context?.guard(() => {
      if (context.progress.value.idle === isIdle) return;
      context.progress.value.idle = isIdle;
      context.progress.touch();
      (this.#running.signals ?? this.out).idle(isIdle);
    });
  }

  end(flush: boolean): void {
    this.#hasInputEnded = true;
    const { context } = this;
    context?.guard(() => {
      if (flush && context.watermark < Infinity) this.#advance(context, Infinity);
    });
    const { signals } = this.#running;
    if (signals) context?.guard(() => signals.end(flush));
    else this.finish(flush);
  }

  error(error: unknown, midEvent?: boolean): void {
    if (midEvent && !this.#finished) this.lineage.job?.fail(error);
    this.abort(error);
  }

  due(): number {
    const { context } = this;
    if (!context) return Infinity;
    // A timer that was set behind the watermark fires with its next rise.
    const own = Math.max(Math.min(context.due(), this.#running.due?.() ?? Infinity), context.watermark + 1);
    return this.#givesTime ? own : Math.min(own, dueAfter(context.watermark, this.out));
  }

  /** Ends the output. */
  finish(flush: boolean): void {
    this.context?.guard(() => this.#running.publish?.(true));
    if (this.#retire()) this.out.end(flush);
  }

  /** Ends the output with an error that leaves the state whole. */
  abort(error: unknown): void {
    if (this.#retire()) this.out.error(error);
  }

  /** Ends the output with an error that may have left the state half changed, unless its event is skipped. */
  fail(error: unknown): void {
    if (!this.lineage.job?.skipper?.skip(error)) this.error(error, true);
  }

  #retire(): boolean {
    const wasLive = !this.#finished;
    this.#finished = true;
    this.close();
    return wasLive;
  }

  #advance(context: EngineContext<R>, time: number): void {
    context.advance(time);
    this.#running.advance?.(time);
  }

  #checkKey(value: T): void {
    const key = (value as { key?: unknown } | undefined)?.key;
    if (!isKey(key))
      throw invalidKey(VERBOSE ? `${this.label} (which needs keyBy before it)` : this.label, key, value);
  }

  #checkTime(value: T, timestamp: number): void {
    if (timestamp === Infinity) {
      if (!this.definition.comparesTimes || !this.lineage.isEndless) return;
      throw endless(this.label, value);
    }
    if (timestamp !== UNTIMED && this.lineage.job) {
      const message =
        VERBOSE &&
        `${this.label}: the event ${show(value)} did not come straight from a source of the job. ${LOST_CURES}`;
      throw errorOf('NO_JOB', message, this.label, value);
    }
    if (this.definition.needsTime) throw noTime(this.label, value);
  }
}
