/** @module tidemark/indexeddb */
export { indexedDbStore } from './state/stores/indexeddb.js';
