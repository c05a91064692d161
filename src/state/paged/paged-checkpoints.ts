import { codeOf } from '../../common/errors.js';
import { inSlices } from '../../common/slices.js';
import type { State } from '../backend.js';
import type { Checkpoint, Checkpoints } from '../checkpoint/checkpoints.js';
import type { Codec } from '../checkpoint/codec.js';
import { Log } from '../checkpoint/log.js';
import type { Disk } from './disk.js';
import { readSnapshot, writeSnapshot } from './snapshot.js';
import { rangeOf, Storage } from './space.js';
import { PagedState, type StateRecord } from './state.js';

/** The one record that a restore reads, besides the cells. */
const CATALOG = 'catalog';

type Catalog = [nextNumber: number, written: number[], state: StateRecord];

/** How many records are written or deleted in one step. */
const STEP = 256;

/** Less than this is not worth a compaction. */
const LEAST_FREED = 250_000;

export interface PagedOptions {
  /** Locks the data and opens it. Reading it throws `STORE_DAMAGED` if it is. */
  open(): Promise<Disk>;
  /** Names the data in an error. */
  readonly where: string;
  /** How many rows stay in memory. */
  readonly cache: number;
  /** How many characters of changes may wait in memory for a disk that takes none. */
  readonly backlog: number;
}

/** The checkpoints of a state that lives on a disk. */
export class PagedCheckpoints implements Checkpoints {
  readonly state: PagedState;
  readonly #options: PagedOptions;
  readonly #storage: Storage;
  #disk: Disk | undefined;
  /** What the disk had at the opening: a catalog, or a reason to leave it alone. */
  #found: { catalog: string | undefined } | { refusal: unknown } = { catalog: undefined };
  /** Whether a cut has not been committed. */
  #isOwed = false;
  #mustScrub = false;
  #tidying: Promise<void> = Promise.resolve();

  constructor(codec: Codec, options: PagedOptions) {
    const { cache, backlog } = options;
    this.#options = options;
    this.#storage = new Storage(codec, cache, { batch: cache, backlog });
    this.state = new PagedState(this.#storage);
  }

  get isOpen(): boolean {
    return !!this.#disk;
  }

  async open(): Promise<boolean> {
    const disk = (this.#disk = await this.#options.open());
    try {
      this.#storage.log.recover(disk, this.#options.where);
      this.#found = { catalog: disk.get(CATALOG) };
      return this.#found.catalog !== undefined;
    } catch (refusal) {
      // It opens all the same, since a reset must be able to replace it.
      if (codeOf(refusal) !== 'STORE_DAMAGED' && codeOf(refusal) !== 'STORE_NEWER') throw refusal;
      this.#found = { refusal };
      return true;
    }
  }

  async restore(): Promise<void> {
    const storage = this.#storage;
    if ('refusal' in this.#found) throw this.#found.refusal;
    storage.log.disk = this.#disk;
    if (this.#found.catalog === undefined) return;
    const [nextNumber, written, tables] = storage.codec.decode(this.#found.catalog) as Catalog;
    storage.nextNumber = nextNumber;
    // Each table takes its own spaces off the dropped ones.
    for (const number of written) for (const spaces of [storage.written, storage.dropped]) spaces.add(number);
    this.state.restore(tables);
  }

  attach(turns: { between(chore: () => void): void }): void {
    this.#storage.pool.between = (chore) => turns.between(chore);
  }

  /** The disk is locked. */
  async fence(): Promise<void> {}

  async verify(): Promise<void> {
    await this.#disk?.verify();
  }

  *cut(): Generator<void, Checkpoint | undefined> {
    const storage = this.#storage;
    const { log, pool } = storage;
    if (log.fault) throw log.fault;
    if (!storage.hasChanges && !this.#isOwed) return undefined;
    this.#isOwed = true;
    if (!log.disk) this.#startAfresh();
    storage.hasChanges = false;
    for (const [at, item] of pool.dirtyItems().entries()) {
      if (item.isDirty) item.holder?.save(item);
      if (at % STEP === STEP - 1) yield;
    }
    // No turn has run meanwhile, but a look at a timer queue or an import that is being staged may have written.
    if (storage.hasChanges) for (const item of pool.dirtyItems()) item.holder?.save(item);
    const catalog: Catalog = [storage.nextNumber, [...storage.written], this.state.record];
    log.put(CATALOG, log.get(CATALOG), storage.codec.encode(catalog, String));
    storage.hasChanges = false;
    const [bytes, dropped, commit] = [log.written, [...storage.dropped], log.cut()];
    return { bytes, commit: () => this.#commit(commit, dropped) };
  }

  invalidate(): void {
    this.#isOwed = this.#mustScrub = true;
  }

  export(): Generator<string> {
    return writeSnapshot(this.state, this.#storage.codec);
  }

  /** The lines are all in memory, and so may their state be. */
  async stage(where: string, lines: readonly string[]): Promise<State> {
    return (await inSlices(new Log(this.#storage.codec).read(where, lines))).state;
  }

  /** Until they are installed, its tables are in no catalog, so that after a crash they count as dropped. */
  async stageStream(where: string, lines: AsyncIterable<string>): Promise<{ state: State; install(): void }> {
    const state = new PagedState(this.#storage);
    try {
      await readSnapshot(state, this.#storage.codec, where, lines);
    } catch (error) {
      for (const namespace of state.namespaces()) state.remove(namespace);
      throw error;
    }
    return { state, install: () => this.state.absorb(state) };
  }

  async close(): Promise<void> {
    const disk = this.#disk;
    this.#disk = undefined;
    if (this.#storage.log.disk) this.#storage.log.release();
    await this.#tidying;
    await disk?.close().catch(() => {});
  }

  /** For a state that has not been restored, and so replaces whatever is stored. */
  #startAfresh(): void {
    const disk = this.#disk as Disk;
    const { log } = this.#storage;
    if ('refusal' in this.#found || this.#found.catalog !== undefined) disk.clear();
    log.recover(disk, this.#options.where);
    log.disk = disk;
  }

  async #commit(commit: () => Promise<void>, dropped: readonly number[]): Promise<void> {
    const disk = this.#disk as Disk;
    const mustScrub = this.#mustScrub;
    await commit();
    await disk.verify();
    const tidied = this.#tidying.then(() => this.#tidy(disk, dropped, mustScrub));
    // What is left undone is tried again after the next checkpoint.
    this.#tidying = tidied.catch(() => {});
    if (mustScrub) await tidied;
    this.#isOwed = this.#mustScrub = false;
  }

  async #tidy(disk: Disk, dropped: readonly number[], mustScrub: boolean): Promise<void> {
    const storage = this.#storage;
    for (const number of dropped) {
      if (storage.dropped.has(number)) await inSlices(sweep(disk, number));
      for (const spaces of [storage.written, storage.dropped]) spaces.delete(number);
    }
    // A compaction takes as long as the state is large, so it waits until as much again has been deleted.
    if (!mustScrub && storage.freed < Math.max(storage.bytes, LEAST_FREED)) return;
    storage.freed = 0;
    await (mustScrub ? disk.scrub() : disk.compact());
  }
}

function* sweep(disk: Disk, number: number): Generator<void> {
  const [start, end] = rangeOf(number);
  // Each step goes on from the last, and so does not meet its tombstones.
  for (let from = start, keys; (keys = disk.keys(from, end, STEP)).length > 0; from = keys.at(-1) as string) {
    disk.write(new Map(keys.map((key) => [key, undefined])));
    yield;
  }
}
