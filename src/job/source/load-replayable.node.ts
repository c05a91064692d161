import * as loaded from './replayable.js';

/** Node has nothing to gain by waiting. */
export function loadReplayable(): typeof loaded {
  return loaded;
}
