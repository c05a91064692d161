/** @module tidemark/postgres */
export type { DatabaseOffset } from './connectors/changes/database.js';
export type { DatabaseOptions } from './connectors/changes/options.js';
export { postgresChanges, type PostgresChangesOptions } from './connectors/postgres/postgres-changes.js';
