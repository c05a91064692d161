import type { Key } from '../../common/keys.js';

/** One row of a live table being inserted, updated or deleted. `undefined` stands for no row; `null` is a row. */
export interface Change<K, V> {
  key: K;
  before: V | undefined;
  after: V | undefined;
}

/** One that has been through JSON has lost whichever side was `undefined`. */
export function isChange(event: object): event is Change<Key, unknown> {
  return !('value' in event) && ('after' in event || 'before' in event);
}
