import { KeyMap } from '../../common/key-map.js';
import { type Key, keyId } from '../../common/keys.js';
import type { Context, Engine } from '../../core/runtime/engine.js';
import type { Row, Table, Timers } from '../../state/backend.js';
import type { MergeRule, TimeWindow } from '../assigners/assigner.js';
import { alignDown } from '../assigners/tumbling.js';
import { findJoined, mergeContents } from '../general/merging.js';
import { checkFinite, type KeyedEvent, type Plan } from '../plan.js';
import { SortedMap } from '../sorted-map.js';

/** An open session as it is stored, under a serial number. */
export interface Session extends TimeWindow {
  key: Key;
  events: number;
  contents: unknown;
}

type SessionRow = Row<number, Session>;

/** Sessions that close within the same span of this length wait for it together. */
const BATCH = 1000;

/**
 * Sessions under the default trigger, with one accumulator and no allowed lateness. Most events only extend their
 * key's last session, which here touches one row and no timer; the general engine takes three times as long.
 * A session gets a timer only once the watermark is near, and finds out then whether its end has moved on.
 */
export class SessionEngine implements Engine<KeyedEvent> {
  readonly #context: Context<unknown>;
  readonly #plan: Plan<TimeWindow>;
  readonly #rule: MergeRule<TimeWindow>;
  readonly #gapOf: (event: unknown) => number;
  readonly #sessions: Table<number, Session>;
  readonly #lines = new KeyMap<SortedMap<TimeWindow, SessionRow>>();
  /** Each key's last session in time, if it is known. */
  readonly #last = new KeyMap<SessionRow>();
  /** The sessions without a timer, by the start of their batch. One whose end has moved is in an earlier batch. */
  readonly #waiting = new Map<number, SessionRow[]>();
  readonly #batches: Timers<number>;
  readonly #ends: Timers<number>;
  #lastId = 0;

  constructor(context: Context<unknown>, plan: Plan<TimeWindow>, gapOf: (event: unknown) => number) {
    this.#context = context;
    this.#plan = plan;
    this.#rule = plan.assigner.merging as MergeRule<TimeWindow>;
    this.#gapOf = gapOf;
    this.#sessions = context.state.table('sessions');
    this.#batches = context.timers<number>('batches', 'event', (start) => this.#startBatch(start));
    this.#ends = context.timers<number>('ends', 'event', (id, time) => this.#closeOrWait(id, time));
    for (const row of this.#sessions.rows()) this.#index(row);
  }

  countKeys(): number {
    return this.#lines.size;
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

  /** Opens a session, or merges those that the window touches. */
  #place(key: Key, own: TimeWindow): SessionRow | undefined {
    const { fold } = this.#plan;
    const id = keyId(key);
    const { window, joined } = findJoined(this.#lines.get(id), own, this.#rule);
    const { start, end } = window;
    if (end - 1 <= this.#context.watermark) return undefined;
    const row =
      joined[0]?.value ??
      this.#index(
        this.#sessions.insert(this.#lastId + 1, { key, start, end, events: 0, contents: fold.create() }),
      );
    const session = row.value;
    for (const { value: other } of joined.slice(1)) {
      const { contents, events } = other.value;
      session.contents = mergeContents(fold, session.contents, session.events, contents, events);
      session.events += events;
      this.#remove(other);
    }
    session.start = start;
    session.end = end;
    if (!this.#lines.get(id)?.after(session)) this.#last.set(id, row);
    return row;
  }

  #index(row: SessionRow): SessionRow {
    const id = keyId(row.value.key);
    let line = this.#lines.get(id);
    if (!line) this.#lines.set(id, (line = new SortedMap(this.#rule.compare)));
    line.insert(row.value, row);
    this.#lastId = row.key;
    if (this.#ends.get(row.key) === undefined) this.#wait(row, this.#context.watermark);
    return row;
  }

  #remove(row: SessionRow): void {
    const id = keyId(row.value.key);
    const line = this.#lines.get(id);
    line?.delete(row.value);
    if (line?.isEmpty) this.#lines.delete(id);
    if (this.#last.get(id) === row) this.#last.delete(id);
    this.#sessions.delete(row.key);
    this.#ends.delete(row.key);
    // This tells a batch that still lists it that it is gone.
    row.value.events = 0;
    row.value.contents = undefined;
  }

  #wait(row: SessionRow, now: number): void {
    const closesAt = row.value.end - 1;
    const start = alignDown(closesAt, BATCH, 0);
    if (start <= now) return this.#ends.set(row.key, closesAt);
    if (this.#waiting.get(start)?.push(row)) return;
    this.#waiting.set(start, [row]);
    this.#batches.set(start, start);
  }

  #startBatch(start: number): void {
    const due: SessionRow[] = [];
    for (const row of this.#waiting.get(start) ?? []) {
      if (row.value.events === 0) continue;
      if (row.value.end > start + BATCH) this.#wait(row, start);
      else due.push(row);
    }
    this.#waiting.delete(start);
    // Sessions that end together fire in the order of their timers, which a restore must not change.
    for (const row of due.sort((a, b) => a.key - b.key)) this.#wait(row, start);
  }

  #closeOrWait(id: number, time: number): void {
    const row = this.#sessions.row(id) as SessionRow;
    const { key, start, end, contents } = row.value;
    if (time < end - 1) return this.#wait(row, time);
    this.#remove(row);
    const value = this.#plan.fold.result(contents);
    this.#plan.emit(this.#context, { key, window: { start, end }, value, timing: 'onTime' }, time);
  }
}
