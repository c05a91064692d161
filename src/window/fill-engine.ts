import { errorOf, show, VERBOSE } from '../common/errors.js';
import { type Key, type KeyId, keyId } from '../common/keys.js';
import type { Context, Engine, Upgrade } from '../core/runtime/engine.js';
import type { Table, Tables, Timers } from '../state/backend.js';
import type { WindowResult } from './assigners/assigner.js';
import { hasClosed, hasExpired, lastMillisecond, type TimeWindow } from './boundaries.js';

type Result = WindowResult<Key, unknown>;

interface Settings {
  readonly firstOpenAt: (watermark: number) => TimeWindow;
  readonly empty: unknown;
  readonly keep: number;
  readonly keys: readonly Key[];
}

/** One rise of the watermark fills no more windows in a row, or a wrong timestamp could freeze the page. */
const MAX_RUN = 10_000;

/**
 * Each open window with results has a table, named by its close, of the keys that have had one. Those that are on
 * time wait there for the watermark, which is just behind them, so that the empty windows can go in between.
 */
export class FillEngine implements Engine<Result> {
  readonly #context: Context<unknown>;
  readonly #settings: Settings;
  readonly #listed: Map<KeyId, Key>;
  /** When each key's last window with a result closed. */
  readonly #latest: Table<Key, number>;
  readonly #closes: Timers<number>;
  /** The first window that was open at the last look. */
  #nextClose = -Infinity;
  /** How many windows in a row have had no result at all, in this rise of the watermark. */
  #run = 0;

  constructor(context: Context<unknown>, settings: Settings) {
    this.#context = context;
    this.#settings = settings;
    this.#listed = new Map(settings.keys.map((key) => [keyId(key), key]));
    this.#latest = context.state.table('latest');
    this.#closes = context.timers<number>('closes', 'event', (closesAt) => this.#close(closesAt));
  }

  element(result: Result, closesAt: number): void {
    const { state, out, watermark } = this.#context;
    const { key, timing } = result;
    this.#check(result, closesAt);
    if (hasClosed(closesAt, watermark)) {
      this.#latest.set(key, Math.max(closesAt, this.#latest.get(key) ?? closesAt));
      this.#awaitFirstOpenAt(watermark);
      return out.element(result, closesAt);
    }
    const table = state.table<Key, Result[]>(closesAt);
    const row = table.row(key) ?? table.insert(key, []);
    this.#closes.set(closesAt, closesAt);
    if (timing === 'early') return out.element(result, closesAt);
    row.value.push(result);
    table.touch(row);
  }

  advance(watermark: number): void {
    this.#run = 0;
    if (this.#listed.size + this.#latest.size > 0 && hasClosed(this.#nextClose, watermark) && !this.#isFlush)
      this.#awaitFirstOpenAt(watermark);
  }

  rewind(): void {
    this.#nextClose = -Infinity;
    for (const { key } of this.#latest.rows()) this.#latest.delete(key);
  }

  countKeys(): number {
    return this.#latest.size;
  }

  *keys(): Iterable<Key> {
    for (const table of this.#keyedTables()) for (const { key } of table.rows()) yield key;
  }

  forget(key: Key): void {
    for (const table of this.#keyedTables()) table.delete(key);
  }

  get #isFlush(): boolean {
    return this.#context.watermark === Infinity || this.#context.isRewinding;
  }

  #close(closesAt: number): void {
    const context = this.#context;
    const table = context.state.table<Key, Result[]>(closesAt);
    for (const { key, value: held } of table.rows()) {
      this.#latest.set(key, closesAt);
      for (const result of held) context.out.element(result, closesAt);
    }
    this.#run = table.size > 0 ? 0 : this.#run + 1;
    context.state.drop(closesAt);
    // A flush has no end of its own, so it goes as far as the last window with a result.
    if (this.#isFlush && this.#run > 0 && this.#closes.size === 0) return;
    if (this.#run > MAX_RUN) {
      const problem = `event time jumped over more than ${MAX_RUN} empty windows, and the rest of those are left out.`;
      return context.warn('limit', `${problem} Check the timestamps, or use longer windows.`);
    }
    this.#fill(closesAt);
    if (this.#listed.size + this.#latest.size === 0) return;
    const next = lastMillisecond(this.#settings.firstOpenAt(closesAt));
    this.#closes.set(next, next);
  }

  #fill(closesAt: number): void {
    const { firstOpenAt, empty: value, keep } = this.#settings;
    const window = firstOpenAt(closesAt - 1);
    const emit = (key: Key): void =>
      this.#context.out.element({ key, window, value, timing: 'onTime' }, closesAt);
    for (const key of this.#listed.values()) if (this.#latest.get(key) !== closesAt) emit(key);
    for (const { key, value: latest } of this.#latest.rows()) {
      if (latest === closesAt || this.#listed.has(keyId(key))) continue;
      if (hasExpired(latest, keep, closesAt - 1)) this.#latest.delete(key);
      else emit(key);
    }
  }

  #awaitFirstOpenAt(watermark: number): void {
    if (watermark === Infinity) return;
    this.#nextClose = lastMillisecond(this.#settings.firstOpenAt(watermark));
    this.#closes.set(this.#nextClose, this.#nextClose);
  }

  #check(result: Result, closesAt: number): void {
    const { start, end } = this.#settings.firstOpenAt(closesAt - 1);
    if (result.window?.start === start && result.window.end === end && closesAt === end - 1) return;
    const problem = `${show(result)} is not the result of one of its windows, such as ${show({ start, end })}.`;
    const cure = 'Pass it the assigner of the windowBy before it.';
    throw errorOf(
      'INVALID_OPTION',
      VERBOSE && `${this.#context.label}: ${problem} ${cure}`,
      this.#context.label,
      result,
      { start, end },
    );
  }

  #keyedTables(): Table[] {
    return [this.#latest, ...windowTables(this.#context.state)];
  }
}

function windowTables(state: Tables): Table[] {
  return [...state.all()].filter(({ name }) => typeof name === 'number');
}

export function migrateHeld(state: Tables, upgrade: Upgrade): void {
  for (const table of windowTables(state))
    table.map((held, key) => (held as Result[]).map((result) => upgrade(result, 'row', key)));
}
