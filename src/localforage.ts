/** @module tidemark/localforage */
export { localForageStore } from './state/stores/localforage.js';
