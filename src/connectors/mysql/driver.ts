import type { Socket } from 'node:net';
import type { Connection, ConnectionOptions } from 'mysql2';
import { onAbort } from '../changes/database.js';
import type { TableName } from '../changes/transaction.js';
import { loadDriver } from '../driver.js';

export const NAME = 'mysqlChanges';

export function loadDrivers(): Promise<[typeof import('mysql2'), typeof import('@vlasky/zongji')]> {
  return loadDriver(NAME, 'mysql2 @vlasky/zongji', () =>
    Promise.all([import('mysql2'), import('@vlasky/zongji')]),
  );
}

/** Whatever an application's own options say, the drivers leave values as text where they can, for values.ts. */
const FORM = {
  charset: 'utf8mb4',
  timezone: 'Z',
  dateStrings: true,
  jsonStrings: true,
  supportBigNumbers: true,
  decimalNumbers: false,
  typeCast: true,
  rowsAsArray: false,
  nestTables: false,
};

/** Its error for a malformed URL holds the password. */
export function configOf(connection: string | ConnectionOptions): ConnectionOptions {
  const given = typeof connection === 'string' ? { uri: connection } : connection;
  const config = { keepAliveInitialDelay: 10_000, ...given, ...FORM };
  if (!config.uri) return config;
  // The driver lets a URL overrule an option that is false.
  const url = new URL(config.uri);
  for (const name of Object.keys(FORM)) url.searchParams.delete(name);
  return { ...config, uri: url.href };
}

/** The server drops a client that is idle, or takes nothing while the job holds the reading back. */
export const PATIENCE = 'wait_timeout = 2000000, net_write_timeout = 2000000';

export interface Client {
  connection: Connection;
  query<R = Record<string, string>>(this: void, sql: string, values?: string[]): Promise<R[]>;
}

/** Opens a connection that lasts no longer than the session, and ends that if it fails. */
export async function connect(config: ConnectionOptions, session: AbortController): Promise<Client> {
  const [mysql] = await loadDrivers();
  const { signal } = session;
  signal.throwIfAborted();
  const connection = mysql.createConnection(config);
  connection.on('error', (error) => session.abort(error));
  // A connection that is closed calls nobody back.
  const closed = new Promise<never>((_, reject) => onAbort(signal, () => reject(signal.reason)));
  onAbort(signal, () => hangUp(connection));
  const promised = connection.promise();
  const query = async <R>(sql: string, values?: string[]): Promise<R[]> =>
    (await Promise.race([closed, values ? promised.execute(sql, values) : promised.query(sql)]))[0] as R[];
  await query(`SET time_zone = '+00:00', sql_mode = '', sql_quote_show_create = 1, ${PATIENCE}`);
  return { connection, query };
}

/** The driver's `destroy` only ends its own half, which leaves a paused socket open. */
export function hangUp(connection: Connection): void {
  connection.destroy();
  (connection as Connection & { stream: Socket }).stream.destroy();
}

export function quote(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

export function sqlName({ schema, table }: TableName): string {
  return `${quote(schema)}.${quote(table)}`;
}

/** Of a position such as `binlog.000002:1234`. */
export function split(position: string): { file: string; byte: number } {
  const colon = position.lastIndexOf(':');
  return { file: position.slice(0, colon), byte: Number(position.slice(colon + 1)) };
}

export function rank(position: string): bigint {
  const { file, byte } = split(position);
  return (BigInt(file.slice(file.lastIndexOf('.') + 1)) << 40n) + BigInt(byte);
}
