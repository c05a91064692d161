import { VERBOSE } from '../../common/errors.js';
import { checkName } from '../../common/options.js';
import { acrossSleep, tryAbort, unlessBlocked } from './blocking.js';
import { Fence } from './fence.js';
import type { Store, StoredInbox, StoredLog } from './store.js';
import { withUnloadJournal } from './unload-journal.js';

/** The inbox has its own object store, since a write at unload is lost if it queues behind a checkpoint. */
const AREAS = ['log', 'inbox'] as const;

type Area = (typeof AREAS)[number];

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

function resultOf<R>(request: IDBRequest<R>): Promise<R> {
  return new Promise((resolve, reject) => {
    request.addEventListener('success', () => resolve(request.result));
    request.addEventListener('error', () => reject(request.error));
  });
}

/** Waits for `complete`, since over quota every request succeeds before the transaction aborts. */
function endOf(transaction: IDBTransaction): Promise<unknown> {
  return new Promise((resolve, reject) => {
    transaction.addEventListener('complete', resolve);
    transaction.addEventListener('abort', () =>
      reject(transaction.error ?? new DOMException('AbortError', 'AbortError')),
    );
  });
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
  const headOf = (log: IDBObjectStore) => resultOf<string | undefined>(log.get([name, HEAD]));
  const write = async (chunks: readonly string[], isAppend: boolean): Promise<void> => {
    const written = await database.transact('log', async (log) => {
      const head = await headOf(log);
      fence.check(head, isAppend);
      let count = isAppend ? Number(head?.split(' ')[1] ?? 0) : 0;
      if (!isAppend) await resultOf(log.delete(keysOf(name, 0)));
      for (let from = 0; from < chunks.length; from += BATCH) {
        await Promise.all(
          chunks.slice(from, from + BATCH).map((chunk) => resultOf(log.put(chunk, [name, count++]))),
        );
      }
      await resultOf(log.put(`${fence.epoch} ${count}`, [name, HEAD]));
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
        for (
          let batch;
          (batch = await resultOf(log.getAll(keysOf(name, chunks.length), BATCH))).length > 0;
        ) {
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
  const atOnce = <R>(request: (inbox: IDBObjectStore) => IDBRequest<R>[]): Promise<R[]> =>
    database.transact('inbox', (inbox) => {
      const results = Promise.all(request(inbox).map(resultOf));
      inbox.transaction.commit();
      return results;
    });
  return {
    async put(records) {
      await atOnce((inbox) => [...records].map(([id, text]) => inbox.put(text, [name, id])));
    },
    async read() {
      const all = keysOf(name, '');
      const [keys = [], texts = []] = await atOnce((inbox) => [inbox.getAllKeys(all), inbox.getAll(all)]);
      return new Map(keys.map((key, index) => [(key as [string, string])[1], texts[index] as string]));
    },
    async delete(ids) {
      await atOnce((inbox) => ids.map((id) => inbox.delete([name, id])));
    },
  };
}

/** A connection that opens when it is needed, and again when it has been lost. */
class Database {
  readonly listeners = new Set<(reason: unknown) => void>();
  readonly #name: string;
  #connection: IDBDatabase | undefined;
  #opening: Promise<IDBDatabase> | undefined;

  constructor(name: string) {
    this.#name = name;
  }

  transact<R>(area: Area, work: (records: IDBObjectStore) => Promise<R>): Promise<R> {
    const begin = (connection: IDBDatabase) =>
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
      const end = endOf(transaction);
      // `work` may throw before anything waits for the end.
      end.catch(() => {});
      try {
        return (await Promise.all([end, work(transaction.objectStore(area))]))[1];
      } catch (error) {
        tryAbort(transaction);
        throw error;
      }
    });
  }

  async #open(): Promise<IDBDatabase> {
    const lose = (reason: string): void => {
      connection.close();
      if (this.#connection === connection) this.#connection = undefined;
      for (const listener of this.listeners) listener(new Error(reason));
    };
    const opening = indexedDB.open(this.#name);
    opening.addEventListener('upgradeneeded', () =>
      AREAS.forEach((area) => opening.result.createObjectStore(area)),
    );
    const connection = await resultOf(opening);
    connection.onversionchange = () =>
      lose(VERBOSE ? 'the database is being deleted or upgraded' : 'versionchange');
    connection.onclose = () => lose(VERBOSE ? 'the browser has closed the connection' : 'close');
    if (AREAS.every((area) => connection.objectStoreNames.contains(area)))
      return (this.#connection = connection);
    connection.close();
    throw new Error(
      VERBOSE
        ? 'something else has made this database, so give indexedDbStore another name'
        : 'foreign database',
    );
  }
}
