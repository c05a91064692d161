import type { Context } from '../../core/runtime/engine.js';
import type { Cache, Row, Table, Timers } from '../../state/backend.js';
import type { Session } from '../plan.js';

export type SessionRow = Row<number, Session>;

/** Sessions that wait together for a time, with one timer between them. */
export class Waiting {
  readonly #sessions: Table<number, Session>;
  /** Their serial numbers, by that time. */
  readonly #lists: Table<number, number[]>;
  /** The rows of a whole list, while all sessions fit in memory. Looking them up takes a tenth of the operator's time. */
  readonly #rows: Cache<SessionRow[]>;
  readonly #timers: Timers<number>;
  readonly #capacity: number;

  /** The rows that `onDue` gets may be outdated copies, or deleted. */
  constructor(
    context: Context<unknown>,
    sessions: Table<number, Session>,
    onDue: (rows: SessionRow[], time: number) => void,
  ) {
    const { state } = context;
    this.#sessions = sessions;
    this.#lists = state.table('waiting', true);
    this.#rows = state.cache();
    this.#capacity = state.capacity;
    this.#timers = context.timers<number>('batches', 'event', (time) => {
      const rows = this.#rows.get(time) ?? this.#lists.get(time)?.flatMap((id) => sessions.row(id) ?? []);
      this.#lists.delete(time);
      this.#rows.delete(time);
      onDue(rows ?? [], time);
    });
  }

  /** Returns whether there was room. */
  add(row: SessionRow, time: number): boolean {
    const list = this.#lists.row(time) ?? this.#open(time);
    if (list.value.length >= this.#capacity) return false;
    list.value.push(row.key);
    this.#lists.touch(list);
    if (this.#sessions.size > this.#capacity) this.#rows.delete(time);
    else this.#rows.get(time)?.push(row);
    return true;
  }

  clear(): void {
    for (const { key } of this.#lists.rows()) this.#lists.delete(key);
  }

  #open(time: number): Row<number, number[]> {
    this.#timers.set(time, time);
    this.#rows.set(time, []);
    return this.#lists.insert(time, []);
  }
}
