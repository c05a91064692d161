// What the server must have before its log can be followed: the setting, the tables, a publication and a slot.
import type { Client } from 'pg';
import { show } from '../../common/errors.js';
import { gap, refusal } from '../changes/database.js';
import type { TableName } from '../changes/transaction.js';
import { NAME, quote, rank, sqlName } from './driver.js';

export interface Table extends TableName {
  oid: number;
  /** Name, type, its modifier, and the transaction that last altered it, which may have rewritten every value. */
  columns: [string, number, number, string][];
  key: string[] | null;
  /** Whether the log says which primary key an update or a delete is about. */
  logsKey: boolean;
  /** The files of its partitions, since the log is silent on one that is attached, dropped or truncated. */
  partitions: number[] | null;
  /** A partition that is unlogged, or does not log its key. */
  silentPartition: string | null;
  /** A table that this is a partition of, and under whose name its changes come. */
  publishedParent: string | null;
  isPartitioned: boolean;
  isLogged: boolean;
  isPublished: boolean;
  isFiltered: boolean;
  /** Tells whether it has been out of the publication for a time. */
  membership: number | null;
}

// The log has no generated columns, so the snapshot leaves them out as well.
const TABLES = `
  WITH published AS (SELECT t.oid FROM pg_publication_tables JOIN pg_namespace s ON nspname = schemaname
    JOIN pg_class t ON relnamespace = s.oid AND relname = tablename WHERE pubname = $2)
  SELECT wanted.name, c.oid, n.nspname AS schema, c.relname AS table, c.relkind = 'p' AS "isPartitioned",
    c.relkind IN ('r', 'p') AND c.relpersistence = 'p' AS "isLogged",
    (SELECT json_agg(json_build_array(attname, atttypid::int8, atttypmod, a.xmin::text) ORDER BY attnum)
      FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') AS columns,
    (SELECT json_agg(attname ORDER BY place) FROM unnest(pk.indkey) WITH ORDINALITY AS part(number, place)
      JOIN pg_attribute ON attrelid = c.oid AND attnum = number WHERE place <= pk.indnkeyatts) AS key,
    pk.indimmediate AND (c.relreplident IN ('d', 'f') OR pk.indisreplident) AS "logsKey",
    (SELECT json_agg(pg_relation_filenode(relid)::int8 ORDER BY relid) FROM pg_partition_tree(c.oid)
      WHERE isleaf AND level > 0) AS partitions,
    (SELECT min(relid::text) FROM pg_partition_tree(c.oid) JOIN pg_class part ON part.oid = relid
      JOIN pg_index ON indrelid = relid AND indisprimary WHERE isleaf AND level > 0
      AND NOT (relpersistence = 'p' AND (relreplident IN ('d', 'f') OR indisreplident))) AS "silentPartition",
    (SELECT min(relid::text) FROM pg_partition_ancestors(c.oid) WHERE relid <> c.oid
      AND relid IN (TABLE published)) AS "publishedParent",
    c.oid IN (TABLE published) AS "isPublished", member.oid AS membership,
    coalesce(to_jsonb(member) ->> 'prqual', to_jsonb(member) ->> 'prattrs') IS NOT NULL AS "isFiltered"
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  JOIN unnest($1::text[]) AS wanted(name)
    ON c.relname = name AND pg_table_is_visible(c.oid) OR n.nspname || '.' || c.relname = name
  LEFT JOIN pg_index pk ON pk.indrelid = c.oid AND pk.indisprimary
  LEFT JOIN pg_publication_rel member
    ON prrelid = c.oid AND prpubid = (SELECT oid FROM pg_publication WHERE pubname = $2)
  ORDER BY c.oid`;

/** The tables as they are now, each once. Throws for one that cannot be followed. */
export async function describe(client: Client, names: readonly string[], slot: string): Promise<Table[]> {
  const { rows } = await client.query<Table & { name: string }>(TABLES, [names, slot]);
  const missing = names.find((name) => !rows.some((row) => row.name === name));
  if (missing !== undefined) {
    const cure =
      "Spell it as the catalog does, without quotes, and as 'schema.table' if it is off the search path.";
    throw refusal(NAME, `there is no table ${show(missing)}. ${cure}`);
  }
  const tables = new Map<number, Table>();
  for (const { name, ...table } of rows) {
    const problem = problemOf(table, slot);
    if (problem) throw refusal(NAME, `${show(name)} ${problem}`);
    tables.set(table.oid, table);
  }
  return [...tables.values()];
}

function problemOf(table: Table, slot: string): string | undefined {
  const { silentPartition, publishedParent } = table;
  const alter = `ALTER TABLE ${sqlName(table)}`;
  if (!table.isLogged)
    return 'is a view or an unlogged table, which the log does not hold. Follow a logged table.';
  if (!table.key) return `has no primary key. Add one: ${alter} ADD PRIMARY KEY (…).`;
  if (!table.key.every((part) => table.columns.some(([name]) => name === part)))
    return 'has a generated column in its primary key, which the log does not hold. Give it another key.';
  if (table.isFiltered) return 'is published with a row filter or a column list. Publish it whole.';
  if (!table.logsKey)
    return `does not log its primary key. That must not be DEFERRABLE, and needs: ${alter} REPLICA IDENTITY DEFAULT.`;
  if (silentPartition)
    return `has a partition that does not log its rows. Run: ALTER TABLE ${silentPartition} SET LOGGED, REPLICA IDENTITY DEFAULT`;
  if (!publishedParent) return undefined;
  const cure = `Follow only that, or leave it out and run: ALTER PUBLICATION ${quote(slot)} DROP TABLE ${publishedParent}`;
  return `is a partition of ${publishedParent}, under whose name its changes are published. ${cure}`;
}

/** Checks the server, and gives the database's identity. */
export async function checkServer(client: Client): Promise<string> {
  const { rows } = await client.query<{ oid: number; level: string }>(
    "SELECT oid, current_setting('wal_level') AS level FROM pg_database WHERE datname = current_database()",
  );
  if (rows[0]?.level === 'logical') return String(rows[0].oid);
  const cure = 'Run ALTER SYSTEM SET wal_level = logical, and restart the server.';
  throw refusal(NAME, `wal_level is ${show(rows[0]?.level)}. ${cure}`);
}

/** Makes the publication, which has the slot's name, or adds the tables that it lacks. */
export async function publish(
  client: Client,
  tables: Table[],
  slot: string,
  isResuming: boolean,
): Promise<void> {
  const { rows } = await client.query<{ isWhole: boolean; pubviaroot: boolean }>(
    `SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate AS "isWhole", pubviaroot
      FROM pg_publication WHERE pubname = $1`,
    [slot],
  );
  const [found] = rows;
  if (!found && isResuming) throw gap(NAME, `the publication ${show(slot)} has been dropped.`);
  const settings = "(publish = 'insert, update, delete, truncate', publish_via_partition_root = true)";
  if (found && (!found.isWhole || (!found.pubviaroot && tables.some((table) => table.isPartitioned)))) {
    const cure = `Run: ALTER PUBLICATION ${quote(slot)} SET ${settings}`;
    throw refusal(NAME, `the publication ${show(slot)} leaves changes out. ${cure}`);
  }
  const list = tables.filter((table) => !table.isPublished).map((table) => `ONLY ${sqlName(table)}`);
  if (list.length === 0) return;
  const sql = found
    ? `ALTER PUBLICATION ${quote(slot)} ADD TABLE ${list.join(', ')}`
    : `CREATE PUBLICATION ${quote(slot)} FOR TABLE ${list.join(', ')} WITH ${settings}`;
  await client.query(sql).catch((error: Error & { code?: string }) => {
    throw error.code === '42501'
      ? refusal(NAME, `${error.message}. Have the tables' owner run: ${sql}`)
      : error;
  });
}

/** Checks that the slot still holds all past `position`, or without one makes it. Gives how far it has been released. */
export async function claimSlot(client: Client, slot: string, position: string | null): Promise<string> {
  const { rows } = await client.query<{ confirmed: string | null; isLost: boolean; isOurs: boolean }>(
    `SELECT confirmed_flush_lsn AS confirmed, wal_status = 'lost' AS "isLost",
      database = current_database() AND plugin = 'pgoutput' AS "isOurs" FROM pg_replication_slots WHERE slot_name = $1`,
    [slot],
  );
  const [found] = rows;
  const named = `the slot ${show(slot)}`;
  if (found && !found.isOurs)
    throw refusal(NAME, `${named} serves another database or plugin. Choose another name.`);
  if (position) {
    if (!found?.confirmed) throw gap(NAME, `${named} has been dropped.`);
    if (found.isLost)
      throw gap(NAME, `${named} fell behind by over max_slot_wal_keep_size, and lost its log.`);
    if (rank(found.confirmed) > rank(position))
      throw gap(
        NAME,
        `${named} is past the stored position: another job uses it, or the state is an older copy.`,
      );
  }
  if (found && !found.confirmed) throw new Error(`${named} is still being made`);
  if (found?.confirmed && !found.isLost) return found.confirmed;
  if (found) await client.query('SELECT pg_drop_replication_slot($1)', [slot]);
  await client.query("SELECT pg_create_logical_replication_slot($1, 'pgoutput')", [slot]);
  return claimSlot(client, slot, position);
}
