import { join } from 'node:path';
import { getHeapStatistics } from 'node:v8';
import { show, TidemarkError } from '../../common/errors.js';
import { checkCount, checkName, checkOptions } from '../../common/options.js';
import type { Backend } from '../../state/checkpoint/checkpoints.js';
import { PagedCheckpoints, type PagedOptions } from '../../state/paged/paged-checkpoints.js';
import { fileName, fileStore, lockJob } from '../../state/stores/file.js';
import type { Store } from '../../state/stores/store.js';
import { loadDriver } from '../driver.js';
import { RocksDbDisk } from './rocksdb-disk.js';

export interface RocksDbStoreOptions {
  /**
   * How many rows each job keeps in memory. One counts once more for every 128 bytes that it has.
   * Default: 100,000, or one for every 16 kB of a heap that is too small for that.
   */
  cache?: number | undefined;
}

const WHERE = 'rocksDbStore';
const DRIVER = '@harperfast/rocksdb-js';

/**
 * Keeps a job's state and timers in RocksDB, so that they may be far larger than the heap. Each job has a database of
 * its own in the folder, and one writer. It needs Node 22.18 or later, and `@harperfast/rocksdb-js`.
 *
 * @example
 * ```ts
 * const job = createJob('payments', { store: rocksDbStore('state', { cache: 200_000 }) });
 * ```
 */
export function rocksDbStore(directory: string, options: RocksDbStoreOptions = {}): Store {
  checkName(WHERE, 'directory', directory);
  checkOptions(WHERE, options, ['cache']);
  const heap = getHeapStatistics().heap_size_limit;
  const { cache = Math.min(100_000, Math.ceil(heap / 16_000)) } = options;
  checkCount(WHERE, 'cache', cache);
  // A folder of its own, so that a file store in the same directory shares no lock or inbox with it.
  const files = fileStore(join(directory, 'rocksdb'));
  const { location } = files;
  // A Kafka task takes the disk itself, to log what is written to it.
  const store: Store & Backend & { pagedOf(name: string): PagedOptions } = {
    ...files,
    async open() {
      const problem = 'it keeps no log to open. Pass it to createJob as it is, with no store around it.';
      throw new TidemarkError('INVALID_OPTION', `${WHERE}: ${problem}`);
    },
    pagedOf: (name) => ({
      where: `The state of job ${show(name)} in ${location}`,
      cache,
      backlog: heap / 16,
      async open() {
        const driver = await loadRocksDb();
        return new RocksDbDisk(driver, join(location, fileName(name)), await lockJob(location, name));
      },
    }),
    checkpointsOf: (name, codec) => new PagedCheckpoints(codec, store.pagedOf(name)),
  };
  return store;
}

export async function loadRocksDb(where = WHERE) {
  try {
    return (await loadDriver(where, DRIVER, () => import('@harperfast/rocksdb-js'))).RocksDatabase;
  } catch (cause) {
    if (cause instanceof TidemarkError) throw cause;
    // On an older Node, npm installs the package and silently leaves out its binary.
    const problem = `its driver does not load on Node ${process.versions.node}: ${show(cause)}.`;
    const cure = `With Node 22.18 or later, run: npm install ${DRIVER}`;
    throw new TidemarkError('MISSING_DRIVER', `${where}: ${problem} ${cure}`, { cause });
  }
}
