import { codeOf } from '../common/errors.js';
import { checkFunction } from '../common/options.js';
import { randomId } from '../common/random-id.js';
import type { Store, StoredLog } from '../state/stores/store.js';
import { expectationOf } from './expectation.js';

const expect = expectationOf('The store');

/** One rule of the store interface. `run` rejects if the store breaks it. */
export interface StoreCheck {
  name: string;
  run: () => Promise<void>;
}

/** What a rule works with. Its name is new to the store, and its logs are closed after it. */
interface Bench {
  store: Store;
  name: string;
  /** Opens a log, and reads it as a job would. */
  open: (name?: string) => Promise<StoredLog>;
  /** Opens, reads and closes a log. */
  read: (name?: string) => Promise<string[]>;
}

const ODD_NAMES = [
  '',
  '/../..',
  '\\',
  '.log',
  ' 0',
  '\0',
  'a',
  'A',
  '__proto__',
  'é',
  'e\u0301',
  '\ud800',
  'x'.repeat(500),
];

const RULES: Record<string, (bench: Bench) => Promise<void>> = {
  async 'has a location, and is empty under a new name'({ store, name, read }) {
    expect(typeof store.location === 'string' && store.location !== '', true);
    expect(await read(), []);
    expect([...(await store.inbox(name).read())], []);
  },
  async 'keeps appended chunks in order, over several openings'({ open, read }) {
    const chunks = Array.from({ length: 40 }, (_, index) => `chunk ${index}`);
    const first = await open();
    await first.append(chunks.slice(0, 1));
    await first.append([]);
    await first.verify?.();
    await first.append(chunks.slice(1, 35));
    await first.close();
    const second = await open();
    await second.append(chunks.slice(35));
    await second.close();
    expect(await read(), chunks);
  },
  async 'keeps nothing of what it has replaced'({ open, read }) {
    const log = await open();
    await log.replace(['a', 'b', 'c']);
    await log.append(['d']);
    await log.replace(['e']);
    await log.append(['f']);
    await log.close();
    expect(await read(), ['e', 'f']);
  },
  async 'gives back any line of text unchanged'({ open, read }) {
    const chunks = ['\ufeff"\\', ' é😀\u2028 ', 'null', '__lfsc__:arbf', '€'.repeat(100_000)];
    const log = await open();
    await log.replace(chunks);
    await log.close();
    expect(await read(), chunks);
  },
  async 'keeps all names apart'({ store, name, open, read }) {
    for (const [index, odd] of ODD_NAMES.entries()) {
      const log = await open(name + odd);
      await log.replace([`${index}`]);
      await log.close();
      await store.inbox(name + odd).put(new Map([['id', `${index}`]]), false);
    }
    for (const [index, odd] of ODD_NAMES.entries()) {
      expect(await read(name + odd), [`${index}`]);
      expect([...(await store.inbox(name + odd).read())], [['id', `${index}`]]);
    }
  },
  async 'refuses a second writer, or else the one that has fallen behind'({ open, read }) {
    const first = await open();
    await first.replace(['first']);
    const second = await open().catch((error: unknown) => expect(codeOf(error), 'STORE_LOCKED'));
    if (!second) return;
    const third = await open();
    await second.append([]);
    for (const stale of [first, third]) {
      expect(await stale.append(['stale']).catch(codeOf), 'STALE_WRITER');
      expect(await stale.replace(['stale']).catch(codeOf), 'STALE_WRITER');
    }
    await second.append(['second']);
    expect(await read(), ['first', 'second']);
  },
  async 'adds, overwrites and deletes inbox records, apart from the log'({ store, name, open }) {
    await store.inbox(name).put(new Map(Object.entries({ 'a-1': 'one', 'a-2': 'two' })), true);
    await store.inbox(name).put(new Map(Object.entries({ 'a-2': 'é', 'b-1': 'three' })), false);
    await (await open()).replace(['base']);
    await store.inbox(name).delete(['a-1', 'never-there']);
    const records = await store.inbox(name).read();
    expect([records.size, records.get('a-2'), records.get('b-1')], [2, 'é', 'three']);
  },
};

/**
 * The rules that a store must keep, as checks for any test runner. They write under random names, and leave that
 * behind. They cannot tell whether a write is durable: only a real crash can.
 *
 * @example
 * ```ts
 * for (const { name, run } of storeContract(() => myStore())) it(name, run);
 * ```
 */
export function storeContract(createStore: () => Store | Promise<Store>): StoreCheck[] {
  checkFunction('storeContract', 'createStore', createStore);
  return Object.entries(RULES).map(([title, rule]) => ({
    name: title,
    async run() {
      const store = await createStore();
      const name = `contract ${randomId()}`;
      const unclosed = new Set<StoredLog>();
      const openAndRead = async (logName = name): Promise<[StoredLog, string[]]> => {
        const log = await store.open(logName);
        unclosed.add(log);
        const handle: StoredLog = {
          read: () => log.read(),
          append: (chunks) => log.append(chunks),
          replace: (chunks) => log.replace(chunks),
          verify: async () => log.verify?.(),
          close: () => (unclosed.delete(log), log.close()),
        };
        return [handle, await log.read()];
      };
      const read = async (logName?: string): Promise<string[]> => {
        const [log, chunks] = await openAndRead(logName);
        await log.close();
        return chunks;
      };
      try {
        await rule({ store, name, read, open: async (logName) => (await openAndRead(logName))[0] });
      } finally {
        for (const log of unclosed) await log.close();
      }
    },
  }));
}
