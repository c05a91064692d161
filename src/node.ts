/** @module tidemark/node */
export { type FileOffset, ndjsonFile } from './connectors/files/ndjson-file.js';
export { fileStore } from './state/stores/file.js';
