import { briefly, TidemarkError, VERBOSE } from '../../common/errors.js';
import type { State, Table } from '../../state/backend.js';
import type { StoredInbox } from '../../state/stores/store.js';
import type { Settings } from '../options.js';
import { checkVersion, upgraded } from '../topology/compatibility.js';
import { INBOX } from '../topology/namespaces.js';
import { type InboxRecord, isSideInput, type LiveEvent, readRecord, writeRecords } from './inbox-records.js';
import { Receipts } from './receipts.js';

/** The records in the store's inbox, as the leader knows them: from reading one to deleting it. */
export class Backlog {
  declare readonly receipts: Receipts;
  /** The text of a damaged record, or the events of one that kept failing, by id. */
  declare readonly setAside: Table<string, unknown[]>;
  readonly #settings: Settings;
  readonly #stored: StoredInbox;
  readonly #where: string;
  /** By id. Those that this job has written itself have no `read`, since it has not replayed them. */
  readonly #records = new Map<string, { events: readonly LiveEvent[]; read?: InboxRecord }>();

  constructor(settings: Settings, state: State, stored: StoredInbox, where: string) {
    this.receipts = new Receipts(state);
    this.#settings = settings;
    this.#stored = stored;
    this.#where = `The inbox of ${where}`;
    this.setAside = state.of(INBOX).table('set aside');
  }

  /** What has been set aside, as an error for the job's status. */
  get problem(): TidemarkError | undefined {
    const cause = [...this.setAside.rows()].flatMap(({ value }) => value);
    const message = VERBOSE
      ? `${this.#where} is damaged or has failed the job twice, so ${cause.length} of its entries are set aside. They are this error's cause, until job.reset().`
      : briefly('INBOX_SET_ASIDE', this.#where, cause.length);
    return cause.length > 0 ? new TidemarkError('INBOX_SET_ASIDE', message, { cause }) : undefined;
  }

  /** Takes in what was read from the store, and returns the events to replay. No checkpoint may be under way. */
  absorb(texts: ReadonlyMap<string, string>): LiveEvent[] {
    const { codec, version, migrate } = this.#settings;
    const records = [...texts]
      .filter(([id]) => !this.#records.has(id))
      .map(([id, text]) => ({ id, text, read: readRecord(codec, this.#where, text) }));

    return records.flatMap(({ id, text, read }) => {
      this.#records.set(id, { events: read?.events ?? [], read });
      const events = read?.events.filter((event) => !this.receipts.has(event)) ?? [];
      if (!read || read.failures >= 2) {
        this.setAside.set(id, read ? events.map(({ source, value }) => ({ source, value })) : [text]);
        this.#records.set(id, { events: [] });
        return [];
      }
      checkVersion(this.#where, read.version, version);
      if (read.version === version || !migrate) return events;
      return events.map((event) => {
        if (isSideInput(event.source)) return event;
        const value = migrate(event.value, {
          from: read.version,
          id: event.source,
          part: 'event',
          key: undefined,
        });
        return { ...event, value: upgraded(value, event.value, this.#where) };
      });
    });
  }

  /** Notes a record that this job has written. */
  note(id: string, events: readonly LiveEvent[]): void {
    if (!this.#records.has(id)) this.#records.set(id, { events });
  }

  prune(): void {
    this.receipts.prune([...this.#records.values()].flatMap(({ events }) => events));
  }

  /** Call it as a checkpoint is cut. The result deletes the records that the checkpoint has made needless. */
  cut(): () => Promise<void> {
    const done = [...this.#records].filter(([, { events }]) =>
      events.every((event) => this.receipts.has(event)),
    );
    return async () => {
      for (const [id] of done) this.#records.delete(id);
      // A record that stays behind does no harm, since its events have receipts.
      if (done.length > 0) await this.#stored.delete(done.map(([id]) => id)).catch(() => {});
    };
  }

  /** Counts a failure of the job against each record that it has replayed, in part or whole, and not yet saved. */
  blame(): Promise<void> {
    const marked = new Map<string, string>();
    for (const { events, read } of this.#records.values()) {
      if (!read || !events.some((event) => this.receipts.has(event))) continue;
      const record = { ...read, failures: read.failures + 1 };
      for (const [id, text] of writeRecords(this.#settings.codec, record)) marked.set(id, text);
    }
    return marked.size > 0 ? this.#stored.put(marked, true) : Promise.resolve();
  }
}
