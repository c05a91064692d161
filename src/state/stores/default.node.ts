import type { Store } from './store.js';
import { fileStore } from './file.js';

/** In Node. */
export function defaultStore(): Store {
  return fileStore('.tidemark');
}
