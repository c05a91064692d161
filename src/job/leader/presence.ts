import type { StoredInbox } from '../../state/stores/store.js';

/** How long a slot is left alone after its page has gone, in case that is a reload. */
export const RELOAD_MILLIS = 1500;

/** Watchers queue for this and not for the slot's own lock, which a frozen one would be granted, and keep. */
export const presenceLock = (key: string, slot: number): string => `${key} ${slot} present`;

/** Tells a job's other separate tabs, present and future, that this one's slot is worth watching. It needs Web Locks. */
export class Presence {
  declare readonly job: string;
  declare readonly key: string;
  declare readonly slot: number;
  declare readonly used: StoredInbox;
  declare readonly channel: BroadcastChannel;
  /** There once this tab watches the others. */
  watching: AbortController | undefined;
  readonly #present = new AbortController();

  constructor(job: string, key: string, slot: number, used: StoredInbox) {
    this.job = job;
    this.key = key;
    this.slot = slot;
    this.used = used;
    this.channel = new BroadcastChannel(`${key} slots`);
    const { signal } = this.#present;
    const untilGone = new Promise((resolve) => signal.addEventListener('abort', resolve));
    navigator.locks.request(presenceLock(key, slot), { signal }, () => untilGone).catch(() => {});
    this.channel.postMessage(slot);
  }

  close(): void {
    this.#present.abort();
    this.watching?.abort();
    this.channel.close();
  }
}
