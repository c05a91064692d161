import { randomUUID } from 'node:crypto';
import type { Client, ClientConfig } from 'pg';
import { PIECE, type Snapshot } from '../changes/database.js';
import type { TableChange } from '../changes/transaction.js';
import type { Table } from './catalog.js';
import { connect, quote, sqlName } from './driver.js';
import { keyIn } from './rows.js';
import { asText, type Parse, parseRow, TEXT_FORMAT, type Texts } from './values.js';

/** With row security off, a policy that would hide rows is an error. The log heeds none. */
const SETTINGS = `${TEXT_FORMAT}; SET row_security = off`;

/** Only making a slot ties a transaction's view to a place in the log, so this makes one and drops it at once. */
export async function takeSnapshot(
  config: ClientConfig,
  tables: Table[],
  parserOf: (oid: number) => Parse,
  session: AbortController,
): Promise<Snapshot> {
  const types = { getTypeParser: () => asText };
  const client = await connect({ ...config, types, replication: 'database' } as ClientConfig, session);
  const slot = `tidemark_${randomUUID().replaceAll('-', '')}`;
  await client.query(SETTINGS);
  await client.query('BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ');
  const made = await client.query(`CREATE_REPLICATION_SLOT ${slot} TEMPORARY LOGICAL pgoutput USE_SNAPSHOT`);
  const now = await client.query(
    `SELECT floor(extract(epoch FROM now()) * 1000) AS time, pg_drop_replication_slot('${slot}')`,
  );
  const position: string = made.rows[0].consistent_point;

  async function* pieces(): AsyncGenerator<TableChange[]> {
    for (const table of tables) yield* read(client, table, parserOf);
    await client.end();
  }
  return { from: position, to: position, time: Number(now.rows[0].time), pieces: pieces() };
}

async function* read(
  client: Client,
  from: Table,
  parserOf: (oid: number) => Parse,
): AsyncGenerator<TableChange[]> {
  const { schema, table } = from;
  const columns = from.columns.map(([name, type]) => ({ name, parse: parserOf(type) }));
  const relation = { schema, table, columns, key: from.key ?? [] };
  const list = columns.map(({ name }) => quote(name)).join();
  const only = from.isPartitioned ? '' : 'ONLY';
  await client.query(`DECLARE piece NO SCROLL CURSOR FOR SELECT ${list} FROM ${only} ${sqlName(from)}`);
  // How wide the rows are shows only as they come, so the pieces start small.
  for (let count = 8; ;) {
    const { rows } = await client.query<Texts>({ text: `FETCH ${count} FROM piece`, rowMode: 'array' });
    if (rows.length === 0) break;
    let bytes = 1;
    yield rows.map((texts) => {
      for (const text of texts) bytes += text?.length ?? 0;
      const row = parseRow(columns, texts);
      return { op: 'read', schema, table, key: keyIn(relation, texts, row), row };
    });
    count = Math.min(4 * count, PIECE.rows, Math.ceil((PIECE.bytes * rows.length) / bytes));
  }
  await client.query('CLOSE piece');
}
