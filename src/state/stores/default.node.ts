import { fileStore } from './file.js';
import type { Store } from './store.js';

/** In Node. */
export function defaultStore(): Store {
  return fileStore('.tidemark');
}
