import { invalidKey, isKey, type Key, type KeyId, keyId } from '../../common/keys.js';
import { checkFunction } from '../../common/options.js';

/** Wraps a selector so that what it gives is compared as keys are, and anything but a key is refused. */
export function identity<T>(where: string, selector: (value: T) => Key): (value: T) => KeyId {
  checkFunction(where, 'selector', selector);
  return (value) => {
    const key = selector(value);
    if (isKey(key)) return keyId(key);
    throw invalidKey(where, key, value);
  };
}
