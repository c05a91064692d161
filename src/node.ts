/** @module tidemark/node */
export { type FileOffset, ndjsonFile } from './job/ndjson-file.js';
export { fileStore } from './state/stores/file.js';
