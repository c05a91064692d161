import { addAbortSignal } from 'node:stream';
import type { ConnectionOptions } from 'mysql2';
import { codeOf } from '../../common/errors.js';
import { PIECE, refusal, type Snapshot } from '../changes/database.js';
import type { Fields, TableChange } from '../changes/transaction.js';
import { endOfLog, type Server, type Table } from './catalog.js';
import { type Client, connect, NAME, quote, split, sqlName } from './driver.js';
import { baseOf, RowReader } from './values.js';

const BEGIN = 'START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY';

export async function takeSnapshot(
  config: ConnectionOptions,
  server: Server,
  tables: Table[],
  session: AbortController,
): Promise<Snapshot> {
  const client = await connect(config, session);
  await client.query('SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ');
  await client.query(`SET ${server.isMariaDb ? 'max_statement_time' : 'max_execution_time'} = 0`);
  const [now] = await client.query('SELECT UNIX_TIMESTAMP() AS seconds');
  const bounds = await (server.isMariaDb ? beginInMariaDb(client) : beginInMySql(client));

  async function* pieces(): AsyncGenerator<TableChange[]> {
    for (const table of tables) yield* read(client, table, session.signal);
    client.connection.end();
  }
  return { ...bounds, time: Number(now?.seconds) * 1000, pieces: pieces() };
}

type Bounds = Pick<Snapshot, 'from' | 'to'>;

async function beginInMariaDb({ query }: Client): Promise<Bounds> {
  await query(BEGIN);
  const [file, byte] = await query("SHOW SESSION STATUS LIKE 'binlog_snapshot_%'");
  const position = `${file?.Value}:${byte?.Value}`;
  return { from: position, to: position };
}

/**
 * MySQL gives a snapshot's position only under a global lock, and logs a transaction a moment before others see it.
 * But it starts a new file only once all in the last are committed, so the snapshot lies between that and the end.
 */
async function beginInMySql(client: Client): Promise<Bounds> {
  await client.query('FLUSH LOCAL BINARY LOGS').catch((error: unknown) => {
    if (codeOf(error) !== 'ER_SPECIFIC_ACCESS_DENIED_ERROR') throw error;
    throw refusal(NAME, 'a snapshot starts a new binary log. GRANT RELOAD ON *.* to the user.');
  });
  const { file } = split(await endOfLog(client));
  await client.query(BEGIN);
  return { from: `${file}:4`, to: await endOfLog(client) };
}

async function* read(
  { connection }: Client,
  from: Table,
  signal: AbortSignal,
): AsyncGenerator<TableChange[]> {
  const { schema, table, columns } = from;
  const reader = new RowReader(columns, from.key);
  // As text the server would round them, unlike the log.
  const list = columns.map(({ name, type }) =>
    ['float', 'double'].includes(baseOf(type)) ? `${quote(name)} + 0e0 AS ${quote(name)}` : quote(name),
  );
  const rows = connection.query(`SELECT ${list.join()} FROM ${sqlName(from)}`).stream();
  let piece: TableChange[] = [];
  let bytes = 0;
  for await (const raw of addAbortSignal(signal, rows) as AsyncIterable<Fields>) {
    const row = reader.row(raw);
    piece.push({ op: 'read', schema, table, key: reader.key(raw, row), row });
    for (const { name } of columns) bytes += (raw[name] as string | null)?.length ?? 0;
    if (piece.length < PIECE.rows && bytes < PIECE.bytes) continue;
    yield piece;
    [piece, bytes] = [[], 0];
  }
  if (piece.length > 0) yield piece;
}
