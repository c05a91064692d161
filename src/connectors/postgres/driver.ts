import type { Client, ClientConfig } from 'pg';
import { onAbort } from '../changes/database.js';
import type { TableName } from '../changes/transaction.js';
import { loadDriver } from '../driver.js';

export const NAME = 'postgresChanges';

export function loadDrivers(): Promise<[typeof import('pg'), typeof import('pg-logical-replication')]> {
  return loadDriver(NAME, 'pg pg-logical-replication', () =>
    Promise.all([import('pg'), import('pg-logical-replication')]),
  );
}

export function configOf(connection: string | object): ClientConfig {
  return {
    fallback_application_name: 'tidemark',
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    ...(typeof connection === 'string' ? { connectionString: connection } : connection),
    // To the driver, the whole stream is one query.
    query_timeout: 0,
  };
}

/** A snapshot may take hours, and one that the server cuts off starts again. Older servers lack some of these. */
const PATIENCE = `SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN
  ('statement_timeout', 'transaction_timeout', 'idle_session_timeout', 'idle_in_transaction_session_timeout')`;

/** Opens a connection that lasts no longer than the session, and ends that if it fails. */
export async function connect(config: ClientConfig, session: AbortController): Promise<Client> {
  const [pg] = await loadDrivers();
  const client = new pg.Client(config);
  client.on('error', (error) => session.abort(error));
  const connecting = client.connect();
  onAbort(session.signal, () => client.connection.stream.destroy());
  await connecting;
  await client.query(PATIENCE);
  return client;
}

export function quote(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function sqlName({ schema, table }: TableName): string {
  return `${quote(schema)}.${quote(table)}`;
}

/** The byte of the log that a position such as `16/B374D848` means. */
export function rank(position: string): bigint {
  const [high, low = ''] = position.split('/');
  return BigInt(`0x${high}${low.padStart(8, '0')}`);
}

export function positionAt(byte: bigint): string {
  return `${(byte >> 32n).toString(16)}/${BigInt.asUintN(32, byte).toString(16)}`.toUpperCase();
}
