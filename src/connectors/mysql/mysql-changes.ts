import { randomInt } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { ConnectionOptions } from 'mysql2';
import type { Replay } from '../../job/source/replay.js';
import { capture } from '../changes/capture.js';
import { type Database, type DatabaseOffset, gap, onAbort } from '../changes/database.js';
import type { LogQueue } from '../changes/log-queue.js';
import { checkDatabaseOptions, type DatabaseOptions } from '../changes/options.js';
import type { Transaction } from '../changes/transaction.js';
import {
  checkPosition,
  checkServer,
  describe,
  endOfLog,
  type Server,
  type Table,
  warnOfCascades,
} from './catalog.js';
import { Decoder } from './decoder.js';
import { configOf, connect, hangUp, loadDrivers, NAME, PATIENCE, rank, split } from './driver.js';
import { takeSnapshot } from './snapshot.js';

/**
 * A replayable source of a MySQL or MariaDB database: a snapshot of the tables, and then each transaction on them.
 * It needs `mysql2` and `@vlasky/zongji`, and a binary log with `binlog_format=ROW` and `binlog_row_metadata=FULL`.
 *
 * @example
 * ```ts
 * const db$ = job.replayable('db', mysqlChanges({ connection: url, tables: ['orders'] }));
 * const orders$ = db$.pipe(tableOf<Order>('orders', { id: 'orders' }));
 * ```
 */
export function mysqlChanges(options: DatabaseOptions): Replay<Transaction, DatabaseOffset> {
  checkDatabaseOptions(NAME, options);
  return (after, context) =>
    capture({ name: NAME, isLasting, open: open.bind(null, options) }, after, context);
}

/**
 * Too many connections, a shutdown, a network fault, a lock or a deadlock, a killed connection or query, or a table
 * altered under a snapshot.
 */
const PASSING = [1040, 1203, 1053, 1158, 1159, 1160, 1161, 1205, 1213, 1317, 1927, 4031, 1054, 1146, 1412];
const LOG_UNREADABLE = 1236;

function isLasting(error: unknown): boolean {
  const { errno = 0, sqlState, code } = error as { errno?: number; sqlState?: string; code?: string };
  if (sqlState !== undefined) return !PASSING.includes(errno);
  return error instanceof TypeError || error instanceof URIError || /SSL|AUTH|PUBLIC_KEY/.test(`${code}`);
}

async function open(
  { connection, tables: names }: DatabaseOptions,
  position: string | null,
  session: AbortController,
): Promise<Database> {
  const config = configOf(connection);
  const client = await connect(config, session);
  const server = await checkServer(client);
  const tables = await describe(client, server, names);
  if (position) await checkPosition(client, position);
  else await warnOfCascades(client, tables);
  return {
    server: server.id,
    tables,
    definitions: tables,
    end: () => endOfLog(client),
    rank,
    async snapshot() {
      const snapshot = await takeSnapshot(config, server, tables, session);
      // The log will show any later change.
      if (isDeepStrictEqual(await describe(client, server, names), tables)) return snapshot;
      throw new Error('a table was altered as its snapshot began');
    },
    stream: (from, queue) => stream(config, server, tables, from, queue, session),
  };
}

async function stream(
  config: ConnectionOptions,
  server: Server,
  tables: Table[],
  position: string,
  queue: LogQueue,
  session: AbortController,
): Promise<void> {
  const [, { default: ZongJi }] = await loadDrivers();
  const decoder = new Decoder(server, tables, position, queue);
  const includeSchema: Record<string, string[]> = Object.create(null);
  for (const { schema, table } of tables) (includeSchema[schema] ??= []).push(table);
  const fail = (error: Error & { errno?: number }): void =>
    session.abort(
      error.errno === LOG_UNREADABLE ? gap(NAME, `the binary log cannot be read: ${error.message}.`) : error,
    );

  const log = new ZongJi(config);
  log.on('error', fail).on('binlog', (event) => {
    try {
      if (!session.signal.aborted) decoder.decode(event);
    } catch (error) {
      fail(error as Error);
    }
  });
  const { file, byte } = split(position);
  // The server hangs up on a replica when another with its id connects.
  log.start({ serverId: randomInt(2 ** 30, 2 ** 32), filename: file, position: byte, includeSchema });
  const { connection } = log;
  if (!connection) return;
  queue.socket = connection;
  // The period is in nanoseconds, and MySQL has renamed it.
  const settings = `SET @master_heartbeat_period = 1000000000, @source_heartbeat_period = 1000000000, ${PATIENCE}`;
  for (const each of [connection, log.ctrlConnection]) each?.query(settings, (error) => error && fail(error));
  onAbort(session.signal, () => {
    log.stop();
    hangUp(connection);
  });
}
