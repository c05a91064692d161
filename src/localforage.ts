export { localForageStore } from './state/stores/localforage.js';
