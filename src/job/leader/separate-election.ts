import type { Store, StoredInbox } from '../../state/stores/store.js';
import { loadOnDemand } from '../load.js';
import type { Election } from './election.js';
import type { Lease } from './lease.js';
import { hasLocks, lock, lockName, PATIENCE_MILLIS } from './locks.js';
import { slotName, slotsName } from './names.js';
import { Presence, RELOAD_MILLIS } from './presence.js';

/**
 * Gives each open tab a log of its own, in numbered slots. A tab remembers its slot over a reload, and a new one
 * takes the lowest that is free.
 */
export class SeparateElection implements Election {
  presence: Presence | undefined;
  readonly #job: string;
  readonly #store: Store;
  readonly #key: string;
  #slot: number | undefined;
  /** There while this tab has its slot. */
  #lease: Lease | undefined;

  constructor(job: string, store: Store) {
    this.#job = job;
    this.#store = store;
    this.#key = lockName(store, job);
  }

  get name(): string {
    return slotName(this.#job, this.#ownSlot ?? 0);
  }

  async elect(): Promise<boolean> {
    if (this.#lease?.isHeld()) return true;
    this.#lease?.release();
    this.#lease = undefined;
    // Where locks are denied, so is storage, and that is what gets reported.
    await (hasLocks() ? this.#chooseWithLocks() : this.#choose())
      .then(() => (this.#slot ? this.#usedSlots.put(new Map([[`${this.#slot}`, 'used']]), false) : undefined))
      .catch(() => {});
    return true;
  }

  leave(): void {
    this.unload();
    this.#lease?.release();
    this.presence?.close();
    this.#lease = this.presence = undefined;
  }

  unload(): void {
    if (this.#lease) this.#note(`${this.#slot} left`);
    // A Web Lock is better left to the browser, which releases it after the page's last write.
    if (!hasLocks()) this.#lease?.release();
  }

  get #usedSlots(): StoredInbox {
    return this.#store.inbox(slotsName(this.#job));
  }

  /** The slot that this tab has, or had last. */
  get #ownSlot(): number | undefined {
    const noted = parseInt(this.#note() ?? '');
    return this.#slot ?? (noted >= 0 ? noted : undefined);
  }

  async #chooseWithLocks(): Promise<void> {
    // The page before a reload may still hold its lock. A duplicated tab has the note too, but without "left".
    if (this.#note()?.endsWith('left'))
      await this.#try(this.#ownSlot ?? 0, { signal: AbortSignal.timeout(RELOAD_MILLIS) });
    if (!this.#lease) await this.#alone(() => this.#choose());
    this.presence = new Presence(this.#job, this.#key, this.#slot ?? 0, this.#usedSlots);
  }

  /** Waits for any tab that is choosing a slot or visiting a closed one's, unless that has frozen. */
  async #alone(task: () => Promise<void>): Promise<void> {
    const release = await lock(this.#key, { signal: AbortSignal.timeout(PATIENCE_MILLIS) });
    await task().finally(release);
  }

  async #choose(): Promise<void> {
    const own = this.#ownSlot;
    if (own !== undefined) await this.#try(own);
    for (let slot = 0; !this.#lease; slot++) await this.#try(slot);
  }

  async #try(slot: number, options: LockOptions = { ifAvailable: true }): Promise<void> {
    const name = `${this.#key} ${slot}`;
    this.#lease = await (hasLocks()
      ? lock(name, options).then((release) => release && { release, isHeld: () => true })
      : (await loadOnDemand()).lease(name));
    if (this.#lease) this.#note(`${(this.#slot = slot)}`);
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
