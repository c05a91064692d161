// A state backend that gives an operator no more than backend.ts promises. Whatever it reads in a turn is decoded
// from bytes, and is counted. The heap tables beneath it only keep the order, and feed a job's checkpoints.
import { keyId } from '../../src/common/keys.js';
import { indexOn, lookupByIndex } from '../../src/state/indexes.js';

export const strict = { isOn: false, reads: 0 };

/** The tables with rows that have been read or written in this turn. */
const inUse = new Set();
let turn = 0;

export function endTurn() {
  turn++;
  const tables = [...inUse];
  inUse.clear();
  for (const table of tables) table.flush();
}

class StrictTable {
  #heap;
  #codec;
  /** For each row of the heap table: its bytes, and where each index has it. */
  #records = new WeakMap();
  /** For each row that has been given out: its heap row, and the bytes that it is a copy of. */
  #origins = new WeakMap();
  /** By heap row: the copy of this turn. */
  #copies = new Map();
  #written = new Set();
  #indexes = new Map();

  constructor(heap, codec) {
    this.#heap = heap;
    this.#codec = codec;
    this.name = heap.name;
  }

  get size() {
    return this.#heap.size;
  }

  row(key) {
    return this.#read(this.#heap.row(key));
  }

  get(key) {
    return this.row(key)?.value;
  }

  *rows() {
    for (const stored of this.#heap.rows()) yield this.#read(stored);
  }

  lastKey() {
    return counted(this.#heap.lastKey());
  }

  set(key, value) {
    const row = this.row(key);
    if (!row) return this.insert(key, value);
    this.update(row, value);
    return row;
  }

  insert(key, value, id = keyId(key)) {
    if (id !== keyId(key) || this.#heap.row(key)) this.#refuse(key, 'is inserted twice, or by a wrong id');
    const row = { key, value };
    const stored = this.#heap.insert(key, value);
    this.#records.set(stored, { bytes: undefined, places: this.#placesOf(row) });
    this.#origins.set(row, { stored, bytes: undefined });
    this.touch(row);
    return row;
  }

  update(row, value) {
    row.value = value;
    this.touch(row);
  }

  touch(row) {
    const { stored, bytes } = this.#origins.get(row) ?? this.#refuse(row.key, 'is not of this table');
    if (this.#heap.row(row.key) !== stored) return;
    const isRivalled = this.#written.has(stored) && this.#copies.get(stored) !== row;
    if (isRivalled || bytes !== this.#records.get(stored).bytes)
      this.#refuse(row.key, 'is written through an outdated copy');
    this.#heap.update(stored, row.value);
    this.#copies.set(stored, row);
    this.#written.add(stored);
    inUse.add(this);
  }

  move(row) {
    this.touch(row);
    const { stored } = this.#origins.get(row);
    this.#heap.move(stored);
    this.#records.get(stored).places = this.#placesOf(row);
  }

  delete(key) {
    const stored = this.#heap.row(key);
    this.#copies.delete(stored);
    this.#heap.delete(key);
  }

  map(change) {
    for (const row of this.rows()) this.update(row, change(row.value, row.key));
  }

  lookup(name, keyOf, idOf) {
    return lookupByIndex(this, name, keyOf, idOf);
  }

  index(name, keyOf, orderOf) {
    this.#indexes.set(name, ({ key, value }) => [keyOf(value, key), orderOf?.(value, key)]);
    // The heap builds anew what a backend on disk has stored, so what `keyOf` reads for that does not count.
    const { reads } = strict;
    const index = indexOn(this.#heap, name, keyOf, orderOf);
    strict.reads = reads;
    return {
      get size() {
        return index.size;
      },
      *keys() {
        for (const key of index.keys()) yield counted(structuredClone(key));
      },
      count: (key) => counted(index.count(key)),
      first: (key, from) => this.#read(index.first(key, from)),
      last: (key, to) => this.#read(index.last(key, to)),
      range: (key, from, to) => index.range(key, from, to).map((stored) => this.#read(stored)),
    };
  }

  flush() {
    const [copies, written] = [this.#copies, this.#written];
    [this.#copies, this.#written] = [new Map(), new Set()];
    for (const [stored, row] of copies) {
      const record = this.#records.get(stored);
      const bytes = this.#encode(row);
      if (written.has(stored)) record.bytes = this.#origins.get(row).bytes = bytes;
      else if (!bytes.equals(record.bytes)) this.#refuse(row.key, 'was changed in place, and not touched');
      for (const [name, place] of record.places)
        if (place !== this.#placesOf(row).get(name)) this.#refuse(row.key, `needs a move, for ${name}`);
    }
  }

  #read(stored) {
    strict.reads++;
    if (!stored || this.#copies.has(stored)) return this.#copies.get(stored);
    if (!this.#records.has(stored))
      this.#records.set(stored, { bytes: this.#encode(stored), places: this.#placesOf(stored) });
    const { bytes } = this.#records.get(stored);
    const [key, value] = this.#codec.decode(bytes.toString());
    const row = { key, value };
    this.#origins.set(row, { stored, bytes });
    this.#copies.set(stored, row);
    inUse.add(this);
    return row;
  }

  #encode({ key, value }) {
    return Buffer.from(this.#codec.encode([key, value], () => `A row of the table ${this.name}`));
  }

  #placesOf(row) {
    return new Map([...this.#indexes].map(([name, placeOf]) => [name, keyId(placeOf(row).map(String))]));
  }

  #refuse(key, problem) {
    throw new Error(`Strict backend: the row ${String(key)} of the table ${this.name} ${problem}.`);
  }
}

function counted(value) {
  strict.reads++;
  return value;
}

/** Loses all that it holds after about every other turn, so that both a hit and a miss are tried. */
class StrictCache extends Map {
  #turn = turn;
  #luck = 1;

  get(id) {
    this.#age();
    return super.get(id);
  }

  set(id, value) {
    this.#age();
    return super.set(id, value);
  }

  #age() {
    if (this.#turn === turn) return;
    this.#turn = turn;
    this.#luck = (this.#luck * 48271) % 2147483647;
    if (this.#luck % 2 === 0) this.clear();
  }
}

export function strictTables(heap, codec) {
  const tables = new Map();
  const table = (name, lists) => {
    const stored = heap.table(name, lists);
    if (!tables.has(name)) tables.set(name, new StrictTable(stored, codec));
    return tables.get(name);
  };
  return {
    namespace: heap.namespace,
    // Small, so that tests get to both sides of it.
    capacity: 8,
    table,
    all: () => [...heap.all()].map(({ name }) => table(name)),
    drop(name) {
      tables.delete(name);
      heap.drop(name);
    },
    cell: (name, initial) => heap.cell(name, initial),
    timers(name, onFire, onEarlier) {
      // Times are numbers, which have no identity to lean on.
      tables.set(name, heap.table(name));
      return heap.timers(name, (key, time) => onFire(counted(structuredClone(key)), time), onEarlier);
    },
    cache: () => new StrictCache(),
  };
}
