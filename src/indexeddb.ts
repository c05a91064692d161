export { indexedDbStore } from './state/stores/indexeddb.js';
