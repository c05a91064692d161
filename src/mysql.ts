/** @module tidemark/mysql */
export type { DatabaseOffset } from './connectors/changes/database.js';
export type { DatabaseOptions } from './connectors/changes/options.js';
export { mysqlChanges } from './connectors/mysql/mysql-changes.js';
