import { errorOf, show, type TidemarkError, VERBOSE } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import type { Context, TimeDomain } from '../../core/runtime/engine.js';
import type { Groups, Row, Table, Timers } from '../../state/backend.js';
import { expiryOf, hasClosed, hasExpired } from '../boundaries.js';
import type { KeyedEvent, Plan } from '../plan.js';

/** The stored record of one key's window. Its contents are a row of their own, which may be a list. */
export interface PaneRecord<W> {
  key: Key;
  window: W;
  /** The trigger's. */
  state?: unknown;
  /** The trigger has a timer at the window's close. Nearly all do, so it shares the timer that ends the pane. */
  awaitsClose?: boolean;
  /** Where windows merge: how many events it has taken. */
  events?: number;
  /** Where windows merge: whether it has fired with its present window. */
  hasFired?: boolean;
  /** Where windows merge: the windows of the earlier results that its next result replaces. */
  absorbed?: W[] | undefined;
}

/** Under a serial number, which stays the same as the window grows. The pane's contents and timers go by it too. */
export type PaneRow<W> = Row<number, PaneRecord<W>>;

/** One key's window, as it has been read for one event or timer. */
export interface Pane<W> {
  readonly id: number;
  readonly row: PaneRow<W>;
  readonly record: PaneRecord<W>;
  closesAt: number;
  /** Absent after a purge. */
  contents: Row<number, unknown> | undefined;
}

type TimerKey = readonly [id: number, time: number];

/** The trigger's timers in one domain. */
interface TriggerTimers {
  readonly queue: Timers<TimerKey>;
  readonly byPane: Groups<number, Row<TimerKey, number>>;
}

const MAX_REPEATS = 10_000;

/** The stored state of the general engine: each pane's record, contents and timers. */
export class Panes<W> {
  declare readonly context: Context<unknown>;
  declare readonly records: Table<number, PaneRecord<W>>;
  declare readonly timers: Record<TimeDomain, TriggerTimers>;
  readonly #plan: Plan<W>;
  readonly #contents: Table<number>;
  readonly #ends: Timers<number>;
  #lastId: number;
  /** The time of the trigger's last timer, unless an event has come since, and how many more may fire at it. */
  #lastFired = NaN;
  #repeatsLeft = 0;

  constructor(
    context: Context<unknown>,
    plan: Plan<W>,
    onTimer: (pane: Pane<W>, time: number, domain: TimeDomain) => void,
    onExpire: (pane: Pane<W>) => void,
  ) {
    const { state } = context;
    this.context = context;
    this.#plan = plan;
    this.records = state.table('panes');
    this.#contents = state.table('contents', plan.fold.lists);
    this.#lastId = this.records.lastKey() ?? 0;

    const openTimers = (domain: TimeDomain): TriggerTimers => ({
      queue: context.timers<TimerKey>(domain, domain, ([id], time) => {
        this.#refuseLoop(time);
        onTimer(this.get(id), time, domain);
      }),
      byPane: state.table<TimerKey, number>(domain).lookup(
        'pane',
        (_, [id]) => id,
        (time) => time,
      ),
    });
    // Opened first, so that a trigger's timer at the moment of expiry still finds its window.
    this.timers = { event: openTimers('event'), wall: openTimers('wall') };
    this.#ends = context.timers<number>('ends', 'event', (id, time) => {
      const pane = this.get(id);
      if (pane.record.awaitsClose) onTimer(pane, time, 'event');
      if (hasExpired(pane.closesAt, plan.lateness, time)) return onExpire(pane);
      // The trigger may have left it blank, which deletes it.
      if (!this.records.row(id)) return;
      pane.record.awaitsClose = false;
      this.records.touch(pane.row);
      this.#ends.set(id, this.expiryOf(pane));
    });
  }

  expiryOf(pane: Pane<W>): number {
    return expiryOf(pane.closesAt, this.#plan.lateness);
  }

  hasExpired(window: W): boolean {
    return hasExpired(this.#plan.assigner.closesAt(window), this.#plan.lateness, this.context.watermark);
  }

  /** Whatever names a pane is deleted with it, so the pane is always there. */
  get(id: number): Pane<W> {
    return this.read(this.records.row(id) as PaneRow<W>);
  }

  read(row: PaneRow<W>): Pane<W> {
    const { key: id, value: record } = row;
    const closesAt = this.#plan.assigner.closesAt(record.window);
    return { id, row, record, closesAt, contents: this.#contents.row(id) };
  }

  create(key: Key, window: W): Pane<W> {
    const row = this.records.insert(++this.#lastId, { key, window, awaitsClose: false });
    const pane = { id: row.key, row, record: row.value, closesAt: Infinity, contents: undefined };
    this.setWindow(pane, window);
    return pane;
  }

  setWindow(pane: Pane<W>, window: W): void {
    const closesAt = this.#plan.assigner.closesAt(window);
    if (typeof closesAt !== 'number' || Number.isNaN(closesAt))
      throw this.invalid(
        'closesAt',
        closesAt,
        VERBOSE && ` for ${show(window)}. Return milliseconds or Infinity.`,
      );
    pane.record.window = window;
    pane.closesAt = closesAt;
    this.#ends.set(pane.id, hasClosed(closesAt, this.context.watermark) ? this.expiryOf(pane) : closesAt);
  }

  /** Windows that had closed, and waited for their expiry, are open again. */
  rewind(): void {
    for (const row of this.records.rows()) this.#ends.set(row.key, this.read(row).closesAt);
  }

  delete(pane: Pane<W>): void {
    this.clearTimers(pane);
    this.purge(pane);
    this.#ends.delete(pane.id);
    this.records.delete(pane.id);
  }

  add(pane: Pane<W>, event: KeyedEvent, timestamp: number): void {
    const { fold } = this.#plan;
    this.#lastFired = NaN;
    this.fill(pane, fold.add(pane.contents ? pane.contents.value : fold.create(), event, timestamp));
  }

  fill(pane: Pane<W>, contents: unknown): void {
    if (pane.contents) this.#contents.update(pane.contents, contents);
    else pane.contents = this.#contents.insert(pane.id, contents);
  }

  purge(pane: Pane<W>): void {
    this.#contents.delete(pane.id);
    pane.contents = undefined;
  }

  setTimer(pane: Pane<W>, time: number, domain: TimeDomain): void {
    if (!isAtClose(pane, time, domain)) return this.timers[domain].queue.set([pane.id, time], time);
    pane.record.awaitsClose = true;
    if (hasClosed(time, this.context.watermark)) this.#ends.set(pane.id, time);
  }

  deleteTimer(pane: Pane<W>, time: number, domain: TimeDomain): void {
    if (isAtClose(pane, time, domain)) pane.record.awaitsClose = false;
    else this.timers[domain]?.queue.delete([pane.id, time]);
  }

  /** Deletes the trigger's timers. */
  clearTimers({ id, record }: Pane<W>): void {
    record.awaitsClose = false;
    clear(this.timers.event, id);
    clear(this.timers.wall, id);
  }

  /** Whether there is nothing to it but its window. */
  isBlank({ id, record, contents }: Pane<W>): boolean {
    if (contents || record.state !== undefined || record.awaitsClose) return false;
    return this.timers.event.byPane.range(id).length + this.timers.wall.byPane.range(id).length === 0;
  }

  /** The error for a wrong result of the user's assigner, trigger or evictor. `rest` ends the message. */
  invalid(culprit: string, result: unknown, rest: string | false): TidemarkError {
    const where = `${this.context.label}: ${culprit}`;
    return errorOf('INVALID_RESULT', VERBOSE && `${where} gave ${show(result)}${rest}`, where, result);
  }

  /** A timer that keeps setting itself again would freeze the page. */
  #refuseLoop(time: number): void {
    if (time !== this.#lastFired) this.#repeatsLeft = MAX_REPEATS + this.records.size;
    this.#lastFired = time;
    if (this.#repeatsLeft-- > 0) return;
    const { label } = this.context;
    const message =
      VERBOSE && `${label}: the trigger keeps setting the timer at ${time} that is firing. Set a later one.`;
    throw errorOf('LIMIT_REACHED', message, label, time);
  }
}

function isAtClose(pane: Pane<unknown>, time: number, domain: TimeDomain): boolean {
  return domain === 'event' && time === pane.closesAt;
}

function clear({ queue, byPane }: TriggerTimers, id: number): void {
  if (queue.size > 0) for (const { key } of byPane.range(id)) queue.delete(key);
}
