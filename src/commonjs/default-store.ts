import { defaultStore as inNode } from '../state/stores/default.node.js';
import { memoryStore } from '../state/stores/memory.js';
import type { Store } from '../state/stores/store.js';

let inMemory: Store | undefined;

/** Under jsdom, which has no IndexedDB, it lasts as long as the test file's modules. */
export function defaultStore(): Store {
  return typeof document === 'undefined' ? inNode() : (inMemory ??= memoryStore());
}
