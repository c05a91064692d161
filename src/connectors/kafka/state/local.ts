import { setTimeout as sleep } from 'node:timers/promises';
import { getHeapStatistics } from 'node:v8';
import { codeOf } from '../../../common/errors.js';
import type { PagedOptions } from '../../../state/paged/paged-checkpoints.js';
import type { Settings } from '../options.js';
import { MemoryDisk } from './memory-disk.js';

/** How often a locked disk is tried, 100 ms apart, before a task takes another. */
const TRIES = 20;

/** Where a task keeps its copy of the state. */
export function localState(
  { name, pagedOf }: Settings,
  partition: number,
  signal: AbortSignal,
): Omit<PagedOptions, 'where'> {
  if (!pagedOf) {
    const disk = new MemoryDisk();
    const heap = getHeapStatistics().heap_size_limit;
    return { cache: Math.min(100_000, Math.ceil(heap / 16_000)), backlog: heap / 16, open: async () => disk };
  }
  const copy = (number: number): PagedOptions => pagedOf(`kafka.${name}.${partition}.${number}`);
  return {
    ...copy(0),
    // Workers may share a folder. One that hands a task over soon lets go of its disk, but one that hangs does not.
    async open() {
      for (let tries = 0; ; tries++) {
        try {
          return await copy(Math.floor(tries / TRIES)).open();
        } catch (error) {
          if (codeOf(error) !== 'STORE_LOCKED') throw error;
        }
        await sleep(100, undefined, { signal });
      }
    },
  };
}
