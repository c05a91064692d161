import { indexedDbStore } from './indexeddb.js';
import type { Store } from './store.js';

let store: Store | undefined;

/** In browsers and workers. All jobs share its connection. */
export function defaultStore(): Store {
  return (store ??= indexedDbStore());
}
