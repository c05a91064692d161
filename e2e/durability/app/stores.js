import localforage from 'localforage';
import { indexedDbStore } from 'tidemark/indexeddb';
import { localForageStore } from 'tidemark/localforage';

/** `{ left: n }` lets that many more localforage writes through. The next never ends, as if the page died there. */
export const writes = { left: Infinity, isCut: false };

function onLocalForage(driver, name) {
  const instance = localforage.createInstance({ name, driver });
  const cutting =
    (method) =>
    (...args) => {
      writes.isCut ||= writes.left-- <= 0;
      return writes.isCut ? new Promise(() => {}) : instance[method](...args);
    };
  // localforage replaces its own methods once it has a driver.
  const cut = { setItem: cutting('setItem'), removeItem: cutting('removeItem') };
  return localForageStore(new Proxy(instance, { get: (_, name) => cut[name] ?? instance[name] }));
}

export const stores = {
  indexedDbStore,
  'localforage on IndexedDB': (name = 'forage') => onLocalForage(localforage.INDEXEDDB, name),
  'localforage on localStorage': (name = 'forage') => onLocalForage(localforage.LOCALSTORAGE, name),
};
