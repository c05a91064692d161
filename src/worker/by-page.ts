// What a job in a worker leaves to its page, which has localStorage and sessionStorage, and hears of its own end.
import type { Election } from '../job/leader/election.js';
import { lockName } from '../job/leader/locks.js';
import { slotsName } from '../job/leader/names.js';
import type { Presence } from '../job/leader/presence.js';
import type { Store, StoredInbox } from '../state/stores/store.js';
import type { Link } from './link.js';
import type { PageSide, Setup } from './protocol.js';

/** The worker writes the log. The inbox is the page's, since what was written at an unload may be in localStorage alone. */
export function withInboxOfPage(store: Store, link: Link<PageSide>, place: () => string): Store {
  return {
    location: store.location,
    spansTabs: store.spansTabs,
    open: (...args) => store.open(...args),
    inbox(name) {
      const ask = <R>(method: keyof StoredInbox, ...args: unknown[]): Promise<R> =>
        link.ask('inbox', place(), name, method, args) as Promise<R>;
      return {
        put: (records, unloading) => ask('put', records, unloading),
        read: () => ask('read'),
        delete: (ids) => ask('delete', ids),
      };
    },
  };
}

/** A separate tab's page holds its slot: it remembers that over a reload, and frees it at once, however busy the worker. */
export class ElectionByPage implements Election {
  name: string;
  presence: Presence | undefined;
  readonly #job: string;
  readonly #store: Store;
  readonly #link: Link<PageSide>;

  constructor({ name, place }: Setup, store: Store, link: Link<PageSide>) {
    this.name = place;
    this.#job = name;
    this.#store = store;
    this.#link = link;
  }

  async elect(): Promise<boolean> {
    const { place, slot } = await this.#link.ask('elect');
    this.name = place;
    if (slot !== undefined) this.presence ??= presenceWithoutLock(this.#job, this.#store, slot);
    return true;
  }

  leave(): void {
    this.presence?.close();
    this.presence = undefined;
    this.#link.tell('leave');
  }
}

/**
 * Enough to watch the other tabs. The page holds the lock, and the worker must not wait for it: Chromium crashes if it
 * grants one to a worker that the back/forward cache has frozen in the middle of a task.
 */
function presenceWithoutLock(job: string, store: Store, slot: number): Presence {
  const key = lockName(store, job);
  const presence: Pick<Presence, keyof Presence> = {
    job,
    key,
    slot,
    used: store.inbox(slotsName(job)),
    channel: new BroadcastChannel(`${key} slots`),
    watching: undefined,
    close() {
      this.watching?.abort();
      this.channel.close();
    },
  };
  return presence as Presence;
}
