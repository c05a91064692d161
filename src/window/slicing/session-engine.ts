import { type Key, keyId } from '../../common/keys.js';
import type { Context, Engine } from '../../core/runtime/engine.js';
import type { Cache, Cell, Index, Table, Timers } from '../../state/backend.js';
import { indexOn } from '../../state/indexes.js';
import { alignDown } from '../assigners/tumbling.js';
import { hasClosed, lastMillisecond, type TimeWindow } from '../boundaries.js';
import { mergeContents } from '../general/merging.js';
import { checkFinite, type KeyedEvent, type Plan, type Session } from '../plan.js';
import { type SessionRow, Waiting } from './waiting.js';

interface Ledger {
  /** No serial number is used twice, since a list may still have that of a session that is gone. */
  lastId: number;
  /** As this engine left them. If they differ, the state was last written by a release that keeps no lists. */
  watermark: number;
  sessions: number;
}

/** Sessions that close within the same span of this length wait for it together. */
const BATCH = 1000;

const batchOf = (row: SessionRow): number => alignDown(lastMillisecond(row.value), BATCH, 0);

/**
 * Sessions under the default trigger, with one accumulator and no allowed lateness. Most events only extend their
 * key's last session, which here touches one row and no timer; the general engine takes three times as long.
 * A session gets a timer only once the watermark is near, and finds out then whether its end has moved on.
 */
export class SessionEngine implements Engine<KeyedEvent> {
  readonly #context: Context<unknown>;
  readonly #plan: Plan<TimeWindow>;
  readonly #gapOf: (event: unknown) => number;
  readonly #sessions: Table<number, Session>;
  /** Each key's sessions, by their starts. */
  readonly #byKey: Index<Key, SessionRow>;
  /** Each key's last session in time. */
  readonly #last: Cache<SessionRow>;
  /** The sessions without a timer, by the start of their batch. One whose end has moved is in an earlier batch. */
  readonly #waiting: Waiting;
  readonly #ends: Timers<number>;
  readonly #ledger: Cell<Ledger>;

  constructor(context: Context<unknown>, plan: Plan<TimeWindow>, gapOf: (event: unknown) => number) {
    const { state } = context;
    this.#context = context;
    this.#plan = plan;
    this.#gapOf = gapOf;
    this.#sessions = state.table('sessions');
    this.#byKey = indexOn(
      this.#sessions,
      'start',
      ({ key }) => key,
      ({ start }) => start,
    );
    this.#last = state.cache();
    this.#waiting = new Waiting(context, this.#sessions, (rows, start) => this.#startBatch(rows, start));
    this.#ends = context.timers<number>('ends', 'event', (id, time) => this.#closeOrWait(id, time));
    this.#ledger = state.cell('ledger', { lastId: 0, watermark: -Infinity, sessions: 0 });
    const { watermark, sessions } = this.#ledger.value;
    if (watermark !== context.watermark || sessions !== this.#sessions.size) this.#listAnew();
  }

  element(event: KeyedEvent, timestamp: number): void {
    const end = timestamp + this.#gapOf(event.value);
    let row = this.#last.get(keyId(event.key));
    if (!row || timestamp < row.value.start || timestamp > row.value.end) {
      checkFinite(this.#context.label, event.value, timestamp);
      row = this.#place(event.key, { start: timestamp, end });
      if (!row) return this.#context.late(event, this.#plan.onLate);
    }
    const session = row.value;
    if (end > session.end) session.end = end;
    session.events++;
    session.contents = this.#plan.fold.add(session.contents, event, timestamp);
    this.#sessions.touch(row);
  }

  advance(watermark: number): void {
    this.#ledger.value.watermark = watermark;
    this.#ledger.touch();
  }

  countKeys(): number {
    return this.#byKey.size;
  }

  keys(): Iterable<Key> {
    return this.#byKey.keys();
  }

  forget(key: Key): void {
    for (const row of this.#byKey.range(key)) this.#remove(row);
  }

  /** Opens a session, or merges those that the window touches. */
  #place(key: Key, own: TimeWindow): SessionRow | undefined {
    const last = this.#byKey.last(key);
    const joined = last && last.value.end >= own.start ? this.#touching(key, own) : [];
    const start = Math.min(own.start, joined[0]?.value.start ?? own.start);
    const window = { start, end: Math.max(own.end, joined.at(-1)?.value.end ?? own.end) };
    if (hasClosed(lastMillisecond(window), this.#context.watermark)) return undefined;
    const row = joined.length > 0 ? this.#merge(joined, window) : this.#open(key, window);
    if (!last || last.value.start <= window.end) this.#last.set(keyId(key), row);
    return row;
  }

  #touching(key: Key, { start, end }: TimeWindow): SessionRow[] {
    const earlier = this.#byKey.last(key, start)?.value;
    return this.#byKey.range(key, earlier && earlier.end >= start ? earlier.start : start, end);
  }

  #open(key: Key, { start, end }: TimeWindow): SessionRow {
    const session = { key, start, end, events: 0, contents: this.#plan.fold.create() };
    const row = this.#sessions.insert(++this.#ledger.value.lastId, session);
    this.#updateLedger();
    this.#wait(row, this.#context.watermark);
    return row;
  }

  /** The first takes the merged window, and all that the others hold. */
  #merge(joined: SessionRow[], { start, end }: TimeWindow): SessionRow {
    const row = joined.shift() as SessionRow;
    const session = row.value;
    for (const other of joined) {
      const { contents, events } = other.value;
      session.contents = mergeContents(this.#plan.fold, session.contents, session.events, contents, events);
      session.events += events;
      this.#remove(other);
    }
    session.start = start;
    session.end = end;
    this.#sessions.move(row);
    return row;
  }

  #remove(row: SessionRow): void {
    const id = keyId(row.value.key);
    if (this.#last.get(id)?.key === row.key) this.#last.delete(id);
    this.#sessions.delete(row.key);
    this.#ends.delete(row.key);
    this.#updateLedger();
  }

  #wait(row: SessionRow, now: number): void {
    const start = batchOf(row);
    if (start <= now || !this.#waiting.add(row, start)) this.#ends.set(row.key, lastMillisecond(row.value));
  }

  #startBatch(rows: SessionRow[], start: number): void {
    const due: SessionRow[] = [];
    for (const seen of rows) {
      // An end only moves on, so an outdated copy at worst makes a session wait in two steps.
      const next = batchOf(seen);
      if (next > start && this.#waiting.add(seen, next)) continue;
      const row = this.#sessions.row(seen.key);
      if (row) due.push(row);
    }
    // Sessions that end together fire in the order of their timers, and so the oldest first.
    for (const row of due.sort((a, b) => a.key - b.key)) this.#wait(row, start);
  }

  #closeOrWait(id: number, time: number): void {
    const row = this.#sessions.row(id) as SessionRow;
    const { key, start, end, contents } = row.value;
    if (!hasClosed(lastMillisecond(row.value), time)) return this.#wait(row, time);
    this.#remove(row);
    const value = this.#plan.fold.result(contents);
    this.#plan.emit(this.#context, { key, window: { start, end }, value, timing: 'onTime' }, time);
  }

  #listAnew(): void {
    this.#waiting.clear();
    for (const row of this.#sessions.rows()) {
      if (this.#ends.get(row.key) === undefined) this.#wait(row, this.#context.watermark);
      this.#ledger.value.lastId = row.key;
    }
    this.#updateLedger();
  }

  #updateLedger(): void {
    const ledger = this.#ledger.value;
    ledger.watermark = this.#context.watermark;
    ledger.sessions = this.#sessions.size;
    this.#ledger.touch();
  }
}
