import { isKey, type Key } from '../../common/keys.js';

/** The key of an event that is `Keyed`, for operators that take any event but must be able to forget a key. */
export function keyOfEvent(event: unknown): Key | undefined {
  const isKeyed = typeof event === 'object' && event !== null && 'key' in event && 'value' in event;
  return isKeyed && isKey(event.key) ? event.key : undefined;
}
