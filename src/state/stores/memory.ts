import { randomId } from '../../common/random-id.js';
import { staleWriter, type Store } from './store.js';

/** A store that lasts as long as this object. Give the same one to a later job to test a restart. */
export function memoryStore(): Store {
  const location = `memory store ${randomId()}`;
  const logs = new Map<string, { chunks: string[] }>();
  const inboxes = new Map<string, Map<string, string>>();
  return {
    location,
    async open(name) {
      let seen = logs.get(name);
      const write = async (kept: string[], added: readonly string[]): Promise<void> => {
        if (logs.get(name) !== seen) throw staleWriter(location, name);
        for (const chunk of added) kept.push(chunk);
        logs.set(name, (seen = { chunks: kept }));
      };
      return {
        read: async () => [...((seen = logs.get(name))?.chunks ?? [])],
        append: (chunks) => write(seen?.chunks ?? [], chunks),
        replace: (chunks) => write([], chunks),
        async close() {},
      };
    },
    inbox(name) {
      const inbox = inboxes.get(name) ?? new Map<string, string>();
      inboxes.set(name, inbox);
      return {
        put: async (records) => records.forEach((text, id) => inbox.set(id, text)),
        read: async () => new Map(inbox),
        delete: async (ids) => ids.forEach((id) => inbox.delete(id)),
      };
    },
  };
}
