import { show, TidemarkError } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import type { Context, TimeDomain } from '../../core/runtime/engine.js';
import type { Row, Table, Timers } from '../../state/backend.js';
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

/** One key's window. Its serial number stays the same as the window grows, and with it its rows and timers. */
export interface Pane<W> {
  readonly id: number;
  readonly row: Row<number, PaneRecord<W>>;
  readonly record: PaneRecord<W>;
  closesAt: number;
  /** Absent after a purge. */
  contents: Row<number, unknown> | undefined;
  /** The times of the trigger's other timers. */
  timers: Partial<Record<TimeDomain, Set<number>>> | undefined;
}

/** Finds panes by key and window. It holds nothing but an index. */
export interface Locator<W> {
  readonly countKeys: () => number;
  /** The pane that takes an event of this window, created if need be. There is none if the window has expired. */
  place(key: Key, window: W, timestamp: number): Pane<W> | undefined;
  add(pane: Pane<W>): void;
  remove(pane: Pane<W>): void;
  /** Called just before a result goes out. */
  onFire?(pane: Pane<W>): void;
}

const MAX_REPEATS = 10_000;

type TimerKey = readonly [id: number, time: number];

/** The stored state of the general engine: each pane's record, contents and timers. */
export class Panes<W> {
  readonly context: Context<unknown>;
  readonly all = new Map<number, Pane<W>>();
  readonly #plan: Plan<W>;
  readonly #records: Table<number, PaneRecord<W>>;
  readonly #contents: Table<number>;
  readonly #timers: Record<TimeDomain, Timers<TimerKey>>;
  readonly #ends: Timers<number>;
  #lastId = 0;
  /** The time of the trigger's last timer, and how many have fired at that time since an event last came. */
  #lastFired = NaN;
  #repeats = 0;

  constructor(
    context: Context<unknown>,
    plan: Plan<W>,
    onTimer: (pane: Pane<W>, time: number, domain: TimeDomain) => void,
    onExpire: (pane: Pane<W>) => void,
  ) {
    const { state } = context;
    this.context = context;
    this.#plan = plan;
    this.#records = state.table('panes');
    this.#contents = state.table('contents', plan.fold.lists);
    for (const row of this.#records.rows()) this.#index(row).contents = this.#contents.row(row.key);

    const openTimers = (domain: TimeDomain): Timers<TimerKey> => {
      for (const { key } of state.table<TimerKey, number>(domain).rows())
        this.#timesOf(this.#get(key[0]), domain).add(key[1]);
      return context.timers<TimerKey>(domain, domain, ([id], time) => {
        const pane = this.#get(id);
        this.#timesOf(pane, domain).delete(time);
        this.#refuseLoop(time);
        onTimer(pane, time, domain);
      });
    };
    // Opened first, so that a trigger's timer at the moment of expiry still finds its window.
    this.#timers = { event: openTimers('event'), wall: openTimers('wall') };
    this.#ends = context.timers<number>('ends', 'event', (id, time) => {
      const pane = this.#get(id);
      const expiresAt = this.expiryOf(pane);
      if (pane.record.awaitsClose) onTimer(pane, time, 'event');
      pane.record.awaitsClose = false;
      if (!this.all.has(id)) return;
      if (time < expiresAt) this.#ends.set(id, expiresAt);
      else onExpire(pane);
    });
  }

  expiryOf(pane: Pane<W>): number {
    return pane.closesAt + this.#plan.lateness;
  }

  isExpired(window: W): boolean {
    return this.#plan.assigner.closesAt(window) + this.#plan.lateness <= this.context.watermark;
  }

  create(key: Key, window: W): Pane<W> {
    const pane = this.#index(this.#records.insert(this.#lastId + 1, { key, window }));
    this.setWindow(pane, window);
    return pane;
  }

  /** Gives a pane its window, with no timers of the trigger's. */
  setWindow(pane: Pane<W>, window: W): void {
    const closesAt = this.#plan.assigner.closesAt(window);
    if (typeof closesAt !== 'number' || Number.isNaN(closesAt))
      throw this.invalid(`closesAt gave ${show(closesAt)} for ${show(window)}`, 'milliseconds or Infinity');
    this.#clearTimers(pane);
    pane.record.window = window;
    pane.closesAt = closesAt;
    this.#ends.set(pane.id, closesAt > this.context.watermark ? closesAt : this.expiryOf(pane));
  }

  delete(pane: Pane<W>): void {
    this.#clearTimers(pane);
    this.purge(pane);
    this.#ends.delete(pane.id);
    this.#records.delete(pane.id);
    this.all.delete(pane.id);
  }

  /** Records that the pane's record may have changed. */
  touch(pane: Pane<W>): void {
    this.#records.touch(pane.row);
  }

  add(pane: Pane<W>, event: KeyedEvent, timestamp: number): void {
    const { fold } = this.#plan;
    this.#repeats = 0;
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
    if (domain === 'event' && time === pane.closesAt) {
      pane.record.awaitsClose = true;
      if (time <= this.context.watermark) this.#ends.set(pane.id, time);
    } else {
      this.#timesOf(pane, domain).add(time);
      this.#timers[domain].set([pane.id, time], time);
    }
  }

  deleteTimer(pane: Pane<W>, time: number, domain: TimeDomain): void {
    if (domain === 'event' && time === pane.closesAt) pane.record.awaitsClose = false;
    else if (pane.timers?.[domain]?.delete(time)) this.#timers[domain].delete([pane.id, time]);
  }

  /** The error for a wrong result of the user's assigner, trigger or evictor. */
  invalid(problem: string, expected: string): TidemarkError {
    return new TidemarkError('INVALID_RESULT', `${this.context.label}: ${problem}. Return ${expected}.`);
  }

  #index(row: Row<number, PaneRecord<W>>): Pane<W> {
    const { key: id, value: record } = row;
    const closesAt = this.#plan.assigner.closesAt(record.window);
    const pane = { id, row, record, closesAt, contents: undefined, timers: undefined };
    this.all.set(id, pane);
    this.#lastId = id;
    return pane;
  }

  /** A timer that keeps setting itself again would freeze the page. */
  #refuseLoop(time: number): void {
    this.#repeats = time === this.#lastFired ? this.#repeats + 1 : 0;
    this.#lastFired = time;
    if (this.#repeats < MAX_REPEATS + this.#lastId) return;
    const problem = `the trigger keeps setting the timer at ${time} that is firing. Set a later one.`;
    throw new TidemarkError('LIMIT_REACHED', `${this.context.label}: ${problem}`);
  }

  /** Timers are deleted with their pane, so that of a timer is always there. */
  #get(id: number): Pane<W> {
    return this.all.get(id) as Pane<W>;
  }

  #timesOf(pane: Pane<W>, domain: TimeDomain): Set<number> {
    return ((pane.timers ??= {})[domain] ??= new Set());
  }

  #clearTimers(pane: Pane<W>): void {
    pane.record.awaitsClose = false;
    if (!pane.timers) return;
    for (const domain of ['event', 'wall'] as const)
      for (const time of this.#timesOf(pane, domain)) this.deleteTimer(pane, time, domain);
  }
}
