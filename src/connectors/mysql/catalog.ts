// What the server must have before its binary log can be followed.
import { codeOf, show } from '../../common/errors.js';
import { gap, refusal } from '../changes/database.js';
import type { TableName } from '../changes/transaction.js';
import { type Client, NAME, quote, split, sqlName } from './driver.js';

export interface Table extends TableName {
  columns: { name: string; type: string; charset: string | null }[];
  key: string[];
}

export interface Server {
  id: string;
  isMariaDb: boolean;
  /** Whether it takes names of tables in any letter case. */
  foldsCase: boolean;
}

/** A server that lacks one of these variables has no need of it, but for the metadata. */
const SETTINGS = {
  log_bin: 'ON',
  binlog_format: 'ROW',
  binlog_row_image: 'FULL',
  binlog_row_metadata: 'FULL',
  binlog_row_value_options: '',
  binlog_transaction_compression: 'OFF',
};

export async function checkServer({ query }: Client): Promise<Server> {
  const names = [...Object.keys(SETTINGS), 'version', 'server_id', 'server_uuid', 'lower_case_table_names'];
  const rows = await query(`SHOW GLOBAL VARIABLES WHERE Variable_name IN ('${names.join("', '")}')`);
  const found = Object.fromEntries(rows.map((row) => [row.Variable_name, row.Value])) as Record<
    string,
    string
  >;
  if (!found.binlog_row_metadata)
    throw refusal(
      NAME,
      `the server is version ${found.version}. It needs MySQL 8 or MariaDB 10.5, or later.`,
    );
  const wrong = Object.entries(SETTINGS).filter(([name, needed]) => (found[name] ?? needed) !== needed);
  if (wrong.length > 0) {
    const problems = wrong.map(([name]) => `${name} is ${found[name]}`).join(', and ');
    const lines = wrong
      .map(([name, needed]) => (name === 'log_bin' ? name : `${name}=${needed}`))
      .join(' and ');
    throw refusal(NAME, `${problems}. Put ${lines} in the server's configuration, and restart it.`);
  }
  return {
    id: `${found.server_uuid ?? found.server_id}`,
    isMariaDb: /mariadb/i.test(`${found.version}`),
    foldsCase: found.lower_case_table_names !== '0',
  };
}

/** Checks that the log still holds `position`. */
export async function checkPosition({ query }: Client, position: string): Promise<void> {
  const { file, byte } = split(position);
  const found = (await query('SHOW BINARY LOGS')).find((row) => row.Log_name === file);
  if (!found) throw gap(NAME, `the binary log ${file} has been purged. Raise binlog_expire_logs_seconds.`);
  if (Number(found.File_size) < byte)
    throw gap(NAME, `the binary log ${file} ends before the stored position.`);
}

export async function endOfLog({ query }: Client): Promise<string> {
  // MySQL 8.4 knows only the second name.
  const [end] = await query('SHOW MASTER STATUS').catch((error: unknown) => {
    if (codeOf(error) !== 'ER_PARSE_ERROR') throw error;
    return query('SHOW BINARY LOG STATUS');
  });
  return `${end?.File}:${end?.Position}`;
}

/** The tables as they are now, each once. Throws for one that cannot be followed. */
export async function describe(client: Client, server: Server, names: readonly string[]): Promise<Table[]> {
  const tables = new Map<string, Table>();
  for (const name of names.toSorted()) {
    const table = await describeOne(client, server, name);
    tables.set(sqlName(table), table);
  }
  return [...tables.values()];
}

const OF_TABLE = 'table_schema = ? AND table_name = ?';

async function describeOne(client: Client, server: Server, name: string): Promise<Table> {
  const { query } = client;
  const find = (where: string, values: string[]) =>
    query<TableName & { kind: string }>(
      `SELECT table_schema AS \`schema\`, table_name AS \`table\`, IF(table_type = 'BASE TABLE', engine, table_type) AS kind
        FROM information_schema.tables WHERE ${where}`,
      values,
    );
  const dot = name.indexOf('.');
  let [found] = await find('table_schema = DATABASE() AND table_name = ?', [name]);
  if (dot > 0) found ??= (await find(OF_TABLE, [name.slice(0, dot), name.slice(dot + 1)]))[0];
  if (!found) {
    const cure =
      "Spell it without quotes, as 'database.table' if the connection names no database, and GRANT SELECT on it.";
    throw refusal(NAME, `there is no table ${show(name)}. ${cure}`);
  }
  const { schema, table, kind } = found;
  if (kind !== 'InnoDB')
    throw refusal(
      NAME,
      `${show(name)} is of the kind ${kind}, which has no snapshots. Follow a plain InnoDB table.`,
    );

  const parts = await query<{ name: string }>(
    `SELECT column_name AS name FROM information_schema.statistics
      WHERE ${OF_TABLE} AND index_name = 'PRIMARY' ORDER BY seq_in_index`,
    [schema, table],
  );
  if (parts.length === 0)
    throw refusal(
      NAME,
      `${show(name)} has no primary key. Add one: ALTER TABLE ${sqlName(found)} ADD PRIMARY KEY (…).`,
    );
  const columns = await query<Table['columns'][number]>(
    `SELECT column_name AS name, column_type AS type, character_set_name AS charset FROM information_schema.columns
      WHERE ${OF_TABLE} ORDER BY ordinal_position`,
    [schema, table],
  );
  if (server.isMariaDb) {
    // Its JSON is a text column with this check.
    const definition = await definitionOf(client, found);
    for (const column of columns)
      if (definition.includes(`CHECK (json_valid(${quote(column.name)}))`)) column.type = 'json';
  }
  return { schema, table, columns, key: parts.map((part) => part.name) };
}

/** Unlike information_schema, this shows constraints to a user who may only SELECT. */
async function definitionOf({ query }: Client, table: TableName): Promise<string> {
  return (await query(`SHOW CREATE TABLE ${sqlName(table)}`))[0]?.['Create Table'] ?? '';
}

const CASCADE = /CONSTRAINT `(.*)` FOREIGN KEY .* ON (?:DELETE|UPDATE) (?:CASCADE|SET NULL)/;

/** InnoDB carries out a foreign key's actions by itself, and they never reach the binary log. */
export async function warnOfCascades(client: Client, tables: Table[]): Promise<void> {
  for (const table of tables) {
    const name = CASCADE.exec(await definitionOf(client, table))?.[1];
    if (!name) continue;
    console.warn(
      `Tidemark: ${NAME}: the binary log misses what the foreign key ${show(name)} does to ${show(table.table)} ` +
        'by CASCADE or SET NULL. Change those rows by a statement or a trigger of your own.',
    );
  }
}
