import * as loaded from './deferred.js';

/** Node has nothing to gain by waiting. */
export function loadDeferred(): typeof loaded {
  return loaded;
}
