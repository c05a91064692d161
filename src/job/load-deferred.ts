import { loadFailure } from './load.js';

type Module = typeof import('./deferred.js');

let loaded: Module | undefined;

/** Under the `node` condition, `#deferred` is the file beside this one. */
export function loadDeferred(): Module | Promise<Module> {
  return loaded ?? import('./deferred.js').then((module) => (loaded = module), loadFailure);
}
