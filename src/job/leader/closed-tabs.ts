import { clock } from '../../core/rxjs/stream.js';
import type { StoredInbox } from '../../state/stores/store.js';
import { lock } from './locks.js';

/** How long a slot is left alone after its page has gone, in case that is a reload. */
export const RELOAD_MILLIS = 1500;

/** Every slot that has ever been taken. `used` has a record for each but the first. */
export async function slotsIn(used: StoredInbox): Promise<number[]> {
  return [0, ...(await used.read()).keys()].map(Number);
}

/** Holds a slot for the length of a visit, unless a tab has it. Resolves to whether it was free. */
export async function visitIfFree(key: string, slot: number, visit: () => Promise<void>): Promise<boolean> {
  const release = await lock(`${key} ${slot}`, { ifAvailable: true });
  if (release) await visit().finally(release);
  return !!release;
}

/** Lets the separate tabs of a job find the slots that closed ones have left. It needs Web Locks. */
export class ClosedTabs {
  readonly #key: string;
  readonly #slot: number;
  readonly #used: StoredInbox;
  readonly #channel: BroadcastChannel;
  readonly #present = new AbortController();
  #watching: AbortController | undefined;

  constructor(key: string, slot: number, used: StoredInbox) {
    this.#key = key;
    this.#slot = slot;
    this.#used = used;
    this.#channel = new BroadcastChannel(`${key} slots`);
  }

  /** Tells the other tabs, present and future, that this one's slot is worth watching. */
  announce(): void {
    const { signal } = this.#present;
    const untilGone = new Promise((resolve) => signal.addEventListener('abort', resolve));
    navigator.locks.request(this.#presenceOf(this.#slot), { signal }, () => untilGone).catch(() => {});
    this.#channel.postMessage(this.#slot);
  }

  /** Calls `visit` for each slot that is free, now and whenever a tab closes, and holds the slot meanwhile. */
  watch(visit: (slot: number) => Promise<void>): void {
    this.#watching?.abort();
    const { signal } = (this.#watching = new AbortController());
    const watched = new Set([this.#slot]);

    const tryVisit = (slot: number): Promise<boolean> =>
      visitIfFree(this.#key, slot, () => {
        watched.delete(slot);
        return visit(slot);
      });
    const watch = async (slot: number): Promise<void> => {
      if (watched.has(slot)) return;
      watched.add(slot);
      try {
        // A tab that opens meanwhile waits for the visit, rather than find the slot taken and start an empty one.
        while (!(await navigator.locks.request(this.#key, { signal }, () => tryVisit(slot)))) {
          await navigator.locks.request(this.#presenceOf(slot), { mode: 'shared', signal }, () => {});
          await new Promise<void>((resolve) => clock.sleep(RELOAD_MILLIS, resolve));
        }
      } catch {
        // We have left, or the log cannot be read. The tab that opens it next will report that.
      }
    };
    this.#channel.onmessage = ({ data }: MessageEvent<number>) => void watch(data);
    slotsIn(this.#used)
      .then((slots) => Promise.all(slots.map(watch)))
      .catch(() => {});
  }

  close(): void {
    this.#present.abort();
    this.#watching?.abort();
    this.#channel.close();
  }

  /** Watchers queue for this and not for the slot's own lock, which a frozen one would be granted, and keep. */
  #presenceOf(slot: number): string {
    return `${this.#key} ${slot} present`;
  }
}
