/** @module tidemark/node */
export type { FileOffset } from './connectors/files/lines.js';
export { ndjsonFile } from './connectors/files/ndjson-file.js';
export { fileStore } from './state/stores/file.js';
