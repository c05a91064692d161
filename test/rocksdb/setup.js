// Runs every operator on RocksDB with a tiny cache: outside a job, and in a job on `memoryStore()`.
// The suites restart jobs many thousand times, so all the states of a test file share one open database.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { RocksDatabase } from '@harperfast/rocksdb-js';
import { afterAll, vi } from 'vitest';
import { RocksDbDisk } from '../../src/connectors/rocksdb/rocksdb-disk.js';
import { Host } from '../../src/core/runtime/host.js';
import { Codec } from '../../src/state/checkpoint/codec.js';
import { PagedCheckpoints } from '../../src/state/paged/paged-checkpoints.js';
import { Storage } from '../../src/state/paged/space.js';
import { PagedState } from '../../src/state/paged/state.js';

const CACHE = Number(process.env.CACHE ?? 8);

const folder = mkdtempSync(join(tmpdir(), 'tidemark-'));
const database = new RocksDbDisk(RocksDatabase, join(folder, 'shared'), { release: async () => {} });
afterAll(async () => {
  await database.close();
  rmSync(folder, { recursive: true });
});

let parts = 0;

function newPart() {
  let prefix = `${parts++}/`;
  const nothing = async () => {};
  return {
    get: (key) => database.get(prefix + key),
    keys: (start, end, limit) =>
      database.keys(prefix + start, prefix + end, limit).map((key) => key.slice(prefix.length)),
    write: (batch) => database.write(new Map(Array.from(batch, ([key, value]) => [prefix + key, value]))),
    clear: () => (prefix = `${parts++}/`),
    ...Object.fromEntries(['sync', 'verify', 'compact', 'scrub', 'close'].map((name) => [name, nothing])),
  };
}

vi.mock('../../src/state/stores/memory.js', async (original) => {
  const { memoryStore } = await original();
  return {
    memoryStore() {
      const disks = new Map();
      const checkpointsOf = (name, codec) => {
        if (!disks.has(name)) disks.set(name, newPart());
        const open = async () => disks.get(name);
        return new PagedCheckpoints(codec, { open, where: name, cache: CACHE, backlog: Infinity });
      };
      return { ...memoryStore(), checkpointsOf };
    },
  };
});

const open = Reflect.get(Host.prototype, 'open');
Host.prototype.open = function (tables) {
  if (tables.namespace !== '') return open.call(this, tables);
  const storage = new Storage(new Codec(), CACHE, { batch: CACHE, backlog: Infinity });
  storage.log.disk = newPart();
  storage.pool.between = (chore) => this.mailbox.between(chore);
  const paged = new PagedState(storage).of('');
  // Some tests find an operator's state by the heap tables that are asked for a cell, and count its rows there.
  tables.cell('stand-in', {});
  tables.all = () => paged.all();
  open.call(this, paged);
};
