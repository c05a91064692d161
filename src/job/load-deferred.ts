import { loadFailure } from './load.js';

type Module = typeof import('./deferred.js');

let loaded: Module | Promise<Module> | undefined;

/**
 * Under the `node` condition, `#deferred` is the file beside this one. All callers share one promise, since Chromium may
 * settle two imports of a script out of order. It is of the page's own `Promise`, which a library may have replaced.
 */
export function loadDeferred(): Module | Promise<Module> {
  return (loaded ??= Promise.resolve(import('./deferred.js')).then(
    (module) => (loaded = module),
    (cause: unknown) => {
      loaded = undefined;
      return loadFailure(cause);
    },
  ));
}
