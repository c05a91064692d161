import type { Row, State, Table } from '../../state/backend.js';
import { INBOX } from '../topology/namespaces.js';
import type { LiveEvent } from './inbox-records.js';

/** A record can land a moment after its sender has gone, so recent senders are remembered without one. */
const SENDERS_KEPT = 100;

/**
 * For each live source and sender, the sequence number of the last event that was handled. It is checkpointed
 * with the state, so an event counts once however often it turns up.
 */
export class Receipts {
  readonly #state: State;
  readonly #tables = new Map<string, Table<string, number>>();
  /** Nearly every event has the source and sender of the one before, and then needs no look-up. */
  #recent: { source: string; table: Table<string, number>; row: Row<string, number> } | undefined;

  constructor(state: State) {
    this.#state = state;
  }

  has({ source, sender, sequence }: LiveEvent): boolean {
    return sequence <= (this.#tableOf(source).get(sender) ?? 0);
  }

  /** Returns whether the event is new. */
  add({ source, sender, sequence }: LiveEvent): boolean {
    return this.note(source, sender, sequence);
  }

  note(source: string, sender: string, sequence: number): boolean {
    if (this.#recent?.source !== source || this.#recent.row.key !== sender) {
      const table = this.#tableOf(source);
      this.#recent = { source, table, row: table.row(sender) ?? table.insert(sender, 0) };
    }
    const { table, row } = this.#recent;
    if (sequence <= row.value) return false;
    table.update(row, sequence);
    return true;
  }

  /** For each source, the last event of one sender that has been handled by now, whatever is handled later. */
  snapshot(sender: string): (source: string) => number {
    const last = new Map([...this.#tables].map(([source, table]) => [source, table.get(sender) ?? 0]));
    return (source) => last.get(source) ?? 0;
  }

  /** Forgets the oldest senders, except those of these events. */
  prune(pending: readonly LiveEvent[]): void {
    this.#recent = undefined;
    const needed = new Set(pending.map(({ sender }) => sender));
    for (const table of this.#state.of(INBOX).all()) {
      if (!`${table.name}`.startsWith('receipts ')) continue;
      for (const { key } of table.rows())
        if (table.size > SENDERS_KEPT && !needed.has(key as string)) table.delete(key);
    }
  }

  #tableOf(source: string): Table<string, number> {
    let table = this.#tables.get(source);
    if (!table) this.#tables.set(source, (table = this.#state.of(INBOX).table(`receipts ${source}`)));
    return table;
  }
}
