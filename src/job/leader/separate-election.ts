import type { Store, StoredInbox } from '../../state/stores/store.js';
import { ClosedTabs, RELOAD_MILLIS, slotsIn, visitIfFree } from './closed-tabs.js';
import type { Election } from './election.js';
import { type Lease, lease } from './lease.js';
import { hasLocks, lock, lockName, PATIENCE_MILLIS } from './locks.js';

/**
 * Gives each open tab a log of its own, in numbered slots. A tab remembers its slot over a reload, and a new one
 * takes the lowest that is free.
 */
export class SeparateElection implements Election {
  readonly #job: string;
  readonly #store: Store;
  readonly #key: string;
  #slot: number | undefined;
  /** There while this tab has its slot. */
  #lease: Lease | undefined;
  #closedTabs: ClosedTabs | undefined;

  constructor(job: string, store: Store) {
    this.#job = job;
    this.#store = store;
    this.#key = lockName(store, job);
  }

  get name(): string {
    return this.#nameOf(this.#ownSlot ?? 0);
  }

  async elect(): Promise<boolean> {
    if (this.#lease?.isHeld()) return true;
    this.#lease?.release();
    this.#lease = undefined;
    // Where locks are denied, so is storage, and that is what gets reported.
    await (hasLocks() ? this.#chooseWithLocks() : this.#choose()).catch(() => {});
    return true;
  }

  leave(): void {
    this.unload();
    this.#lease?.release();
    this.#closedTabs?.close();
    this.#lease = this.#closedTabs = undefined;
  }

  unload(): void {
    if (this.#lease) this.#note(`${this.#slot} left`);
    // A Web Lock is better left to the browser, which releases it after the page's last write.
    if (!hasLocks()) this.#lease?.release();
  }

  watchClosedTabs(visit: (name: string) => Promise<void>): void {
    this.#closedTabs?.watch((slot) => visit(this.#nameOf(slot)));
  }

  async visitClosedTabs(visit: (name: string) => Promise<void>): Promise<void> {
    if (!hasLocks()) return;
    const slots = await slotsIn(this.#usedSlots);
    await this.#alone(async () => {
      for (const slot of slots.filter((other) => other !== this.#slot))
        await visitIfFree(this.#key, slot, () => visit(this.#nameOf(slot)));
    });
  }

  /** No job reads an inbox of this name. */
  get #usedSlots(): StoredInbox {
    return this.#store.inbox(`${this.#job}\0slots`);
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
    await (this.#closedTabs = new ClosedTabs(this.#key, this.#slot ?? 0, this.#usedSlots)).announce();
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
      : lease(name));
    if (this.#lease) this.#note(`${(this.#slot = slot)}`);
  }

  #nameOf(slot: number): string {
    return slot === 0 ? this.#job : `${this.#job}\0tab ${slot}`;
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
