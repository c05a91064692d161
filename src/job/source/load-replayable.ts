type Module = typeof import('./replayable.js');

let loaded: Module | undefined;

/** Most pages have only live sources, and fetch this with their first replayable one. Node takes the file beside this. */
export function loadReplayable(): Module | Promise<Module> {
  return loaded ?? import('./replayable.js').then((module) => (loaded = module));
}
