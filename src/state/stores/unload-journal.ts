import type { StoredInbox } from './store.js';

/** localStorage blocks the page for about 16 ms a megabyte, and the app needs its quota too. */
const JOURNAL_SIZE = 1_000_000;

/**
 * Copies what is put at unload to localStorage, the only storage that is written synchronously. A database
 * write may be lost then, if its connection is not open yet or it has to queue. A record in both counts once.
 */
export function withUnloadJournal(location: string, name: string, inbox: StoredInbox): StoredInbox {
  const prefix = `tidemark inbox ${JSON.stringify([location, name])}`;
  const journal = (use: (storage: Storage) => void): void => {
    try {
      use(localStorage);
    } catch {
      // It is missing in workers, and may be denied or full. The database remains.
    }
  };
  return {
    put(records, unloading) {
      const written = inbox.put(records, unloading);
      let room = JOURNAL_SIZE;
      if (unloading) {
        journal((storage) => {
          for (const [id, text] of records)
            if ((room -= text.length) >= 0) storage.setItem(prefix + id, text);
        });
      }
      return written;
    },
    async read() {
      const records = new Map<string, string>();
      journal((storage) => {
        for (const key of Object.keys(storage)) {
          const text = key.startsWith(prefix) && storage.getItem(key);
          if (text) records.set(key.slice(prefix.length), text);
        }
      });
      return new Map([...records, ...(await inbox.read())]);
    },
    delete(ids) {
      journal((storage) => ids.forEach((id) => storage.removeItem(prefix + id)));
      return inbox.delete(ids);
    },
  };
}
