import { inSlices } from '../../common/slices.js';
import type { State } from '../backend.js';
import type { Store, StoredLog } from '../stores/store.js';
import type { Checkpoint, Checkpoints } from './checkpoints.js';
import type { Codec } from './codec.js';
import { Log } from './log.js';

/** The heap backend's checkpoints: a log of chunks in a `Store`. */
export function logCheckpoints(store: Store, name: string, codec: Codec): Checkpoints {
  const log = new Log(codec);
  let stored: StoredLog | undefined;
  let chunks: string[] = [];
  return {
    state: log.state,
    get isOpen() {
      return !!stored;
    },
    async open(onLost, signal) {
      stored = await store.open(name, onLost, signal);
      return (chunks = await stored.read()).length > 0;
    },
    async restore(where) {
      await inSlices(log.read(where, chunks));
      chunks = [];
    },
    fence: async () => stored?.append([]),
    verify: async () => stored?.verify?.(),
    prepare: () => log.prepare(),
    *cut(): Generator<void, Checkpoint | undefined> {
      const cut = yield* log.cut();
      return cut && { bytes: cut.bytes, commit: () => log.commit(cut, stored as StoredLog) };
    },
    invalidate: () => log.invalidate(),
    export: () => log.export(),
    stage: async (where, lines): Promise<State> => (await inSlices(new Log(codec).read(where, lines))).state,
    async close() {
      const closing = stored;
      stored = undefined;
      await closing?.close().catch(() => {});
    },
  };
}
