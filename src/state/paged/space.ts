import { KeyMap } from '../../common/key-map.js';
import { type KeyId, spell } from '../../common/keys.js';
import type { Codec } from '../checkpoint/codec.js';
import { type Holder, type Item, Pool } from './pool.js';
import { type LogLimits, UndoLog } from './undo-log.js';

/** An item counts as one more for each time that it has this many characters. */
const UNIT = 128;

/** A disk keeps a key whole up to 600 characters, which leaves room for a number after this. */
const LONGEST_PREFIX = 560;

export const weightOf = (text: string | undefined): number => 1 + Math.floor((text?.length ?? 0) / UNIT);

/** What the spaces of one job have in common. */
export class Storage {
  readonly codec: Codec;
  readonly pool: Pool;
  readonly log: UndoLog;
  /** How many rows an operator may hold on to. */
  readonly capacity: number;
  /** The numbers of the spaces that may have records on the disk. */
  readonly written = new Set<number>();
  /** Those of them that have been dropped. Their records go once a checkpoint has the drop. */
  readonly dropped = new Set<number>();
  nextNumber = 0;
  /** The size of all records, and of those deleted since the last compaction. */
  bytes = 0;
  freed = 0;
  hasChanges = false;
  onChange = (): void => {};

  constructor(codec: Codec, cache: number, limits: LogLimits) {
    this.codec = codec;
    this.pool = new Pool(cache);
    this.log = new UndoLog(limits);
    this.capacity = Math.ceil(cache / 4);
  }

  changed(): void {
    if (this.hasChanges) return;
    this.hasChanges = true;
    this.onChange();
  }
}

/** How a kind of item is stored. */
export interface Form<I> {
  write(item: I, codec: Codec): string;
  read(id: KeyId, data: never): I;
}

export type SpaceRecord = readonly [number: number, size: number, bytes: number];

/** The keys of a space's records lie in this range. */
export const rangeOf = (number: number): [start: string, end: string] => [`${number} `, `${number}!`];

/** Items by id, each in one record on the disk, behind a write-back cache. */
export class Space<I extends Item> implements Holder {
  size: number;
  readonly #storage: Storage;
  readonly #pool: Pool;
  readonly #form: Form<I>;
  readonly #number: number;
  readonly #prefix: string;
  #resident = new KeyMap<I>();
  #bytes: number;
  /** The last id that the disk did not have. Most such looks are followed by another, before the item is added. */
  #absent: KeyId | undefined;

  constructor(storage: Storage, form: Form<I>, record: SpaceRecord = [storage.nextNumber++, 0, 0]) {
    this.#storage = storage;
    this.#pool = storage.pool;
    this.#form = form;
    [this.#number, this.size, this.#bytes] = record;
    [this.#prefix] = rangeOf(this.#number);
    storage.dropped.delete(this.#number);
    storage.bytes += this.#bytes;
  }

  get record(): SpaceRecord {
    return [this.#number, this.size, this.#bytes];
  }

  /** Only if it is in memory. */
  peek(id: KeyId): I | undefined {
    const item = this.#resident.get(id);
    if (item) this.use(item);
    return item;
  }

  get(id: KeyId): I | undefined {
    return this.peek(id) ?? this.load(id);
  }

  /** For one that is not in memory. */
  load(id: KeyId): I | undefined {
    if (this.#resident.size === this.size || id === this.#absent) return undefined;
    const { log, codec } = this.#storage;
    const text = log.get(this.#keyOf(id));
    if (text === undefined) return void (this.#absent = id);
    const item = this.#form.read(id, codec.decode(text) as never);
    item.stored = text;
    this.#admit(item);
    return item;
  }

  /** Ids with a prefix that ends in a comma, some perhaps deleted. Gives up on one that a disk may have shortened. */
  idsAfter(prefix: string, limit: number): Set<KeyId> | undefined {
    const start = this.#keyOf(prefix).slice(0, -1);
    if (start.length > LONGEST_PREFIX) return undefined;
    const keys = this.#storage.log.keysAfter(start, limit);
    const ids = new Set(keys.map((key) => JSON.parse(key.slice(this.#prefix.length)) as KeyId));
    for (const { id } of this.#resident.values())
      if (typeof id === 'string' && id.startsWith(prefix)) ids.add(id);
    return ids;
  }

  /** For an id that has none. */
  add(item: I): void {
    this.#admit(item);
    this.#absent = undefined;
    this.size++;
    this.touch(item);
  }

  /** Puts another copy in the place of one that is in memory. */
  replace(item: I, copy: I): void {
    this.#pool.remove(item);
    copy.stored = item.stored;
    this.#admit(copy);
    this.touch(copy);
  }

  use(item: I): void {
    item.isHot = true;
    this.#pool.pin(item);
  }

  touch(item: I): void {
    item.isDirty = true;
    this.#storage.changed();
  }

  delete(item: I): void {
    this.lose(item);
    this.#pool.remove(item);
    this.#absent = item.id;
    this.size--;
    this.#storage.freed -= this.#put(item, undefined);
    this.#storage.changed();
  }

  /** Takes no time for what is on the disk. */
  drop(): void {
    const storage = this.#storage;
    for (const item of this.#resident.values()) this.#pool.remove(item);
    if (storage.written.has(this.#number)) storage.dropped.add(this.#number);
    if (this.size > 0) storage.changed();
    storage.bytes -= this.#bytes;
    storage.freed += this.#bytes;
    this.#resident = new KeyMap();
    this.size = this.#bytes = 0;
  }

  save(item: I): void {
    const text = this.#form.write(item, this.#storage.codec);
    this.#put(item, text);
    item.isDirty = false;
    this.#pool.weigh(item, weightOf(text));
  }

  lose(item: I): void {
    this.#resident.delete(item.id);
  }

  #admit(item: I): void {
    const { fault } = this.#storage.log;
    if (fault) throw fault;
    this.#resident.set(item.id, item);
    this.#pool.add(item, this, weightOf(item.stored));
  }

  /** Returns by how much the space has grown. */
  #put(item: I, text: string | undefined): number {
    const { stored } = item;
    if (text === stored) return 0;
    const storage = this.#storage;
    const key = this.#keyOf(item.id);
    const growth = (text ? key.length + text.length : 0) - (stored ? key.length + stored.length : 0);
    if (this.#bytes === 0) storage.written.add(this.#number);
    this.#bytes += growth;
    storage.bytes += growth;
    storage.log.put(key, stored, (item.stored = text));
    return growth;
  }

  /** JSON escapes half a surrogate pair, which UTF-8 would turn into the same character as any other half. */
  #keyOf(id: KeyId): string {
    return this.#prefix + (typeof id === 'string' ? JSON.stringify(id) : spell(id));
  }
}
