import { clock } from '../../core/stream.js';
import type { Store, StoredInbox } from '../../state/store.js';
import { hasLocks, lock } from './locks.js';
import type { Seat } from './seat.js';

/** How long a slot is left alone after its page has gone, in case that is a reload. */
const RELOAD_MILLIS = 1500;

/**
 * Gives each open tab a log of its own, in numbered slots. A tab remembers its slot over a reload, and a new one
 * takes the lowest that is free. Without Web Locks all tabs use the first, and take it from each other as they write.
 */
export class SeparateSeat implements Seat {
  readonly #job: string;
  readonly #store: Store;
  readonly #key: string;
  #slot: number | undefined;
  #release: (() => void) | undefined;
  #channel: BroadcastChannel | undefined;
  #watching: AbortController | undefined;

  constructor(job: string, store: Store) {
    this.#job = job;
    this.#store = store;
    this.#key = `tidemark ${JSON.stringify([store.location, job])}`;
  }

  get name(): string {
    return this.#nameOf(this.#slot ?? (parseInt(this.#note() ?? '') || 0));
  }

  async take(): Promise<boolean> {
    // Where locks are denied, so is storage, and that is what gets reported.
    if (hasLocks() && !this.#release) await this.#choose().catch(() => {});
    return true;
  }

  leave(): void {
    this.unload();
    this.#release?.();
    this.#watching?.abort();
    this.#channel?.close();
    this.#release = this.#watching = this.#channel = undefined;
  }

  unload(): void {
    if (this.#release) this.#note(`${this.#slot} left`);
  }

  watchClosedTabs(visit: (name: string) => Promise<void>): void {
    if (!this.#channel) return;
    this.#watching?.abort();
    const { signal } = (this.#watching = new AbortController());
    const watched = new Set([this.#slot]);

    const tryVisit = async (slot: number): Promise<boolean> => {
      const release = await lock(this.#lockOf(slot), { ifAvailable: true });
      if (release) await visit(this.#nameOf(slot)).finally(release);
      return !!release;
    };
    const watch = async (slot: number): Promise<void> => {
      if (watched.has(slot)) return;
      watched.add(slot);
      try {
        // A tab that opens meanwhile waits for the visit, rather than find the slot taken and start an empty one.
        while (!(await navigator.locks.request(this.#key, { signal }, () => tryVisit(slot)))) {
          await navigator.locks.request(this.#lockOf(slot), { signal }, () => {});
          await new Promise<void>((resolve) =>
            signal.addEventListener('abort', clock.sleep(RELOAD_MILLIS, resolve)),
          );
        }
      } catch {
        // We have left, or the log cannot be read. The tab that opens it next will report that.
      }
      watched.delete(slot);
    };
    this.#channel.onmessage = ({ data }: MessageEvent<number>) => void watch(data);
    this.#slots()
      .read()
      .then((slots) => Promise.all([0, ...slots.keys()].map((slot) => watch(Number(slot)))))
      .catch(() => {});
  }

  async #choose(): Promise<void> {
    const note = this.#note();
    let slot = this.#slot ?? parseInt(note ?? '');
    // The page before a reload may still hold its lock. A duplicated tab has the note too, but without "left".
    const waiting = note?.endsWith('left') && { signal: AbortSignal.timeout(RELOAD_MILLIS) };
    if (waiting) this.#release = await lock(this.#lockOf(slot), waiting);
    if (!this.#release) {
      await navigator.locks.request(this.#key, async () => {
        if (slot >= 0) this.#release = await lock(this.#lockOf(slot), { ifAvailable: true });
        for (let next = 0; !this.#release; next++) {
          this.#release = await lock(this.#lockOf((slot = next)), { ifAvailable: true });
        }
      });
    }
    this.#note(`${(this.#slot = slot)}`);
    this.#channel = new BroadcastChannel(`${this.#key} slots`);
    this.#channel.postMessage(slot);
    if (slot > 0) await this.#slots().put(new Map([[`${slot}`, 'used']]), false);
  }

  /** Which slots have ever been used, kept as the records of an inbox that no job reads. */
  #slots(): StoredInbox {
    return this.#store.inbox(`${this.#job}\0slots`);
  }

  #nameOf(slot: number): string {
    return slot === 0 ? this.#job : `${this.#job}\0tab ${slot}`;
  }

  #lockOf(slot: number): string {
    return `${this.#key} ${slot}`;
  }

  /** Reads, or first writes, this tab's note of its slot. */
  #note(text?: string): string | null {
    try {
      if (text) sessionStorage.setItem(this.#key, text);
      return sessionStorage.getItem(this.#key);
    } catch {
      return null;
    }
  }
}
