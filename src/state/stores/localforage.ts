import localforage from 'localforage';
import { check } from '../../common/options.js';
import { randomId } from '../../common/random-id.js';
import { acrossSleep, unlessBlocked } from './blocking.js';
import { Fence } from './fence.js';
import type { Store, StoredInbox, StoredLog } from './store.js';
import { withUnloadJournal } from './unload-journal.js';

/** The part of a localforage instance that the store uses. */
interface Forage {
  config(): { name?: string; storeName?: string };
  getItem<T>(key: string): Promise<T | null>;
  setItem<T>(key: string, value: T): Promise<T>;
  removeItem(key: string): Promise<void>;
  keys(): Promise<string[]>;
  ready?(): Promise<void>;
}

type Items = Omit<Forage, 'config' | 'ready'>;

/** Consecutive chunks that one writer has stored, under the keys "<id> 0", "<id> 1", … */
type Run = [id: string, count: number];

/**
 * A store on a localforage instance, by default the global one, with any of its drivers. localforage has no
 * transactions, so a commit writes its chunks under new keys, and then one head that names them.
 */
export function localForageStore(instance: Forage = localforage): Store {
  check(
    typeof instance?.getItem === 'function',
    'localForageStore',
    'instance',
    'a localforage instance',
    instance,
  );
  const { name: database, storeName } = instance.config();
  const location = `localforage store ${JSON.stringify(`${database}/${storeName}`)}`;
  const prefix = (area: string, name: string): string => `tidemark ${area} ${JSON.stringify(name)} `;
  const items = unblocking(instance);
  return {
    location,
    spansTabs: true,
    open: async (name) => openLog(items, prefix('log', name), new Fence(location, name)),
    inbox: (name) => withUnloadJournal(location, name, inboxOf(items, prefix('inbox', name))),
  };
}

/**
 * localforage hides its IndexedDB transactions, and leaves each to end with the page's next task. So while a call
 * of ours is under way, its connection commits a write at once, and gives up a read if the page goes to sleep.
 */
function unblocking(forage: Forage): Items {
  const call = <R>(method: () => Promise<R>): Promise<R> =>
    acrossSleep(async (watch) => {
      const connectionOf = () => (forage as { _dbInfo?: { db?: IDBDatabase } })._dbInfo?.db;
      if (!connectionOf() && forage.ready) await unlessBlocked(forage.ready());
      const connection = connectionOf();
      if (!connection) return method();
      const watchers = watchersOf(connection).add(watch);
      return method().finally(() => watchers.delete(watch));
    });
  return {
    getItem: (key) => call(() => forage.getItem(key)),
    setItem: (key, value) => call(() => forage.setItem(key, value)),
    removeItem: (key) => call(() => forage.removeItem(key)),
    keys: () => call(() => forage.keys()),
  };
}

type Watchers = Set<(transaction: IDBTransaction) => void>;

const watched = new WeakMap<IDBDatabase, Watchers>();

function watchersOf(connection: IDBDatabase): Watchers {
  const known = watched.get(connection);
  if (known) return known;
  const watchers: Watchers = new Set();
  watched.set(connection, watchers);
  const begin = connection.transaction.bind(connection);
  connection.transaction = (...args) => {
    const transaction = begin(...args);
    if (transaction.mode === 'readonly') for (const watch of watchers) watch(transaction);
    else if (watchers.size > 0) queueMicrotask(() => transaction.commit());
    return transaction;
  };
  return watchers;
}

async function keysUnder(forage: Items, prefix: string): Promise<string[]> {
  return (await forage.keys()).filter((key) => key.startsWith(prefix));
}

/** A head is "<epoch> <id>:<count> <id>:<count> …". */
function runsOf(head: string | undefined): Run[] {
  const runs = head?.split(' ').slice(1) ?? [];
  return runs.map((run) => run.split(':')).map(([id = '', count]) => [id, Number(count)]);
}

function openLog(forage: Items, prefix: string, fence: Fence): StoredLog {
  const headKey = `${prefix}head`;
  const readHead = async (): Promise<string | undefined> =>
    (await forage.getItem<string>(headKey)) ?? undefined;
  const remove = (keys: string[]): Promise<unknown> =>
    Promise.allSettled(keys.map((key) => forage.removeItem(key)));
  let ownRun: string | undefined;

  async function write(chunks: readonly string[], isAppend: boolean): Promise<void> {
    const head = await readHead();
    fence.check(head, isAppend);
    const runs = isAppend ? runsOf(head) : [];
    const outdated = isAppend ? [] : (await keysUnder(forage, prefix)).filter((key) => key !== headKey);
    // A writer adds to no run but its own, so a stale one cannot overwrite its successor's chunks.
    let run = runs.at(-1);
    if (!run || run[0] !== ownRun) runs.push((run = [(ownRun = randomId()), 0]));
    const added: string[] = [];
    try {
      for (const chunk of chunks) {
        const key = `${prefix}${run[0]} ${run[1]++}`;
        added.push(key);
        await forage.setItem(key, chunk);
      }
      fence.check(await readHead(), isAppend);
    } catch (error) {
      await remove(added);
      throw error;
    }
    const written = [
      fence.epoch,
      ...runs.filter(([, count]) => count > 0).map((each) => each.join(':')),
    ].join(' ');
    await forage.setItem(headKey, written);
    fence.saw(written);
    await remove(outdated);
  }

  async function read(): Promise<string[]> {
    const head = await readHead();
    fence.saw(head);
    const isSound = head === undefined || /^\w+( \w+:\d+)*$/.test(head);
    const chunks = isSound ? [] : [''];
    for (const [id, count] of isSound ? runsOf(head) : []) {
      for (let index = 0; index < count && chunks.at(-1) !== ''; index++) {
        chunks.push((await forage.getItem<string>(`${prefix}${id} ${index}`)) ?? '');
      }
    }
    // Another tab's compaction may have removed chunks from under us.
    return (await readHead()) === head ? chunks : read();
  }

  return {
    read,
    append: (chunks) => write(chunks, true),
    replace: (chunks) => write(chunks, false),
    verify: async () => fence.check(await readHead(), true),
    async close() {},
  };
}

function inboxOf(forage: Items, prefix: string): StoredInbox {
  return {
    async put(records) {
      for (const [id, text] of records) await forage.setItem(prefix + id, text);
    },
    async read() {
      const records = new Map<string, string>();
      for (const key of await keysUnder(forage, prefix)) {
        const text = await forage.getItem<string>(key);
        if (text !== null) records.set(key.slice(prefix.length), text);
      }
      return records;
    },
    async delete(ids) {
      for (const id of ids) await forage.removeItem(prefix + id);
    },
  };
}
