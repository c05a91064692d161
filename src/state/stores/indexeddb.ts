import { type IDBPDatabase, type IDBPObjectStore, openDB } from 'idb';
import { checkName } from '../../common/options.js';
import { acrossSleep, tryAbort, unlessBlocked } from './blocking.js';
import { Fence } from './fence.js';
import type { Store, StoredInbox, StoredLog } from './store.js';
import { withUnloadJournal } from './unload-journal.js';

/** The inbox has its own object store, since a write at unload is lost if it queues behind a checkpoint. */
const AREAS = ['log', 'inbox'] as const;

type Area = (typeof AREAS)[number];
type Records = IDBPObjectStore<unknown, [Area], Area, 'readwrite'>;

/** The index at which a log keeps its head, "<epoch> <number of chunks>". */
const HEAD = -1;

/** Chunks for one `getAll` or one run of `put`s, either of which copies its values within one task. */
const BATCH = 16;

/**
 * A store in an IndexedDB database, which is the default in browsers and workers. It reopens a lost connection,
 * and gives way at once when the database is deleted.
 */
export function indexedDbStore(databaseName = 'tidemark'): Store {
  checkName('indexedDbStore', 'databaseName', databaseName);
  const location = `IndexedDB database ${JSON.stringify(databaseName)}`;
  const database = new Database(databaseName);
  return {
    location,
    spansTabs: true,
    open: async (name, onLost) => openLog(database, name, new Fence(location, name), onLost),
    inbox: (name) => withUnloadJournal(location, name, inboxOf(database, name)),
  };
}

/** Every key is [name, index or id], and an array sorts after both. */
const keysOf = (name: string, from: number | string): IDBKeyRange =>
  IDBKeyRange.bound([name, from], [name, []]);

function openLog(
  database: Database,
  name: string,
  fence: Fence,
  onLost?: (reason: unknown) => void,
): StoredLog {
  if (onLost) database.listeners.add(onLost);
  const headOf = (log: Records) => log.get([name, HEAD]) as Promise<string | undefined>;
  const write = async (chunks: readonly string[], isAppend: boolean): Promise<void> => {
    const written = await database.transact('log', async (log) => {
      const head = await headOf(log);
      fence.check(head, isAppend);
      let count = isAppend ? Number(head?.split(' ')[1] ?? 0) : 0;
      if (!isAppend) await log.delete(keysOf(name, 0));
      for (let from = 0; from < chunks.length; from += BATCH) {
        await Promise.all(chunks.slice(from, from + BATCH).map((chunk) => log.put(chunk, [name, count++])));
      }
      await log.put(`${fence.epoch} ${count}`, [name, HEAD]);
      return `${fence.epoch} ${count}`;
    });
    fence.saw(written);
  };
  return {
    read: () =>
      database.transact('log', async (log) => {
        const head = await headOf(log);
        fence.saw(head);
        const chunks: string[] = [];
        for (let batch; (batch = await log.getAll(keysOf(name, chunks.length), BATCH)).length > 0;) {
          chunks.push(...(batch as string[]));
        }
        // Chunks that have gone missing from the end would otherwise pass for an older checkpoint.
        return chunks.length === Number(String(head).split(' ')[1] ?? 0) ? chunks : [...chunks, ''];
      }),
    append: (chunks) => write(chunks, true),
    replace: (chunks) => write(chunks, false),
    verify: () => database.transact('log', async (log) => fence.check(await headOf(log), true)),
    async close() {
      if (onLost) database.listeners.delete(onLost);
    },
  };
}

function inboxOf(database: Database, name: string): StoredInbox {
  // At unload, a write lasts only if it is committed explicitly, with no await and no read before it.
  // Such a transaction also ends without this tab, so a tab that gets stuck cannot hold up the others' events.
  const atOnce = <R>(request: (inbox: Records) => Promise<R>): Promise<R> =>
    database.transact('inbox', (inbox) => {
      const result = request(inbox);
      inbox.transaction.commit();
      return result;
    });
  return {
    async put(records) {
      await atOnce((inbox) => Promise.all([...records].map(([id, text]) => inbox.put(text, [name, id]))));
    },
    async read() {
      const [keys, texts] = await atOnce((inbox) =>
        Promise.all([inbox.getAllKeys(keysOf(name, '')), inbox.getAll(keysOf(name, ''))]),
      );
      return new Map(keys.map((key, index) => [(key as [string, string])[1], texts[index] as string]));
    },
    async delete(ids) {
      await atOnce((inbox) => Promise.all(ids.map((id) => inbox.delete([name, id]))));
    },
  };
}

/** A connection that opens when it is needed, and again when it has been lost. */
class Database {
  readonly listeners = new Set<(reason: unknown) => void>();
  readonly #name: string;
  #connection: IDBPDatabase | undefined;
  #opening: Promise<IDBPDatabase> | undefined;

  constructor(name: string) {
    this.#name = name;
  }

  /** Resolves on `complete`, since over quota every request succeeds before the transaction aborts. */
  transact<R>(area: Area, work: (records: Records) => Promise<R>): Promise<R> {
    const begin = (connection: IDBPDatabase) =>
      connection.transaction(area, 'readwrite', { durability: 'strict' });
    return acrossSleep(async (watch) => {
      let transaction;
      try {
        transaction = this.#connection && begin(this.#connection);
      } catch {
        // The connection has been closed without notice.
        this.#connection = undefined;
      }
      transaction ??= begin(
        await unlessBlocked((this.#opening ??= this.#open().finally(() => (this.#opening = undefined)))),
      );
      watch(transaction);
      try {
        return (await Promise.all([transaction.done, work(transaction.store)]))[1];
      } catch (error) {
        tryAbort(transaction);
        throw error;
      }
    });
  }

  async #open(): Promise<IDBPDatabase> {
    const lose = (reason: string): void => {
      connection.close();
      if (this.#connection === connection) this.#connection = undefined;
      for (const listener of this.listeners) listener(new Error(reason));
    };
    const connection = await openDB(this.#name, undefined, {
      upgrade: (created) => AREAS.forEach((area) => created.createObjectStore(area)),
      blocking: () => lose('the database is being deleted or upgraded'),
      terminated: () => lose('the browser has closed the connection'),
    });
    if (AREAS.every((area) => connection.objectStoreNames.contains(area)))
      return (this.#connection = connection);
    connection.close();
    throw new Error('something else has made this database, so give indexedDbStore another name');
  }
}
