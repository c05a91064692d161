import type { Pgoutput } from 'pg-logical-replication';
import type { LogQueue } from '../changes/log-queue.js';
import { type Fields, keyOf, type TableChange } from '../changes/transaction.js';
import type { Key } from '../../common/keys.js';
import type { Table } from './catalog.js';
import { rank } from './driver.js';
import { asText, type Column, type Parse, parseRow } from './values.js';

/** A followed table, as the log has it at the moment. */
interface Relation {
  schema: string;
  table: string;
  key: string[];
  columns: Column[];
  keyColumns: Column[];
  logsKey: boolean;
}

type RowMessage = Pgoutput.MessageInsert | Pgoutput.MessageUpdate | Pgoutput.MessageDelete;

const BOM = '\uFEFF';
const BOM_BYTES = Buffer.from(BOM);
const HIDDEN_BOM = '\0\0\0';

/** Turns the messages of `pgoutput` into transactions. */
export class Decoder {
  readonly #tables: Table[];
  readonly #parserOf: (oid: number) => Parse;
  readonly #queue: LogQueue;
  readonly #relations = new Map<number, Relation>();
  #position: string;
  #isInTransaction = false;

  constructor(tables: Table[], parserOf: (oid: number) => Parse, position: string, queue: LogQueue) {
    this.#tables = tables;
    this.#parserOf = parserOf;
    this.#position = position;
    this.#queue = queue;
  }

  /** The server has sent every transaction that was committed before `position`. At first that lags ours. */
  heartbeat(position: string): void {
    this.#queue.heard(0);
    if (this.#isInTransaction) return;
    if (rank(position) > rank(this.#position)) this.#position = position;
    this.#queue.commit(this.#position, 0);
  }

  decode(bytes: Buffer, parse: (bytes: Buffer) => Pgoutput.Message): void {
    this.#queue.heard(bytes.length);
    const hasBom = hideBoms(bytes);
    const message = parse(bytes);
    switch (message.tag) {
      case 'begin':
        this.#isInTransaction = true;
        return;
      case 'commit':
        this.#isInTransaction = false;
        this.#position = message.commitEndLsn ?? this.#position;
        return this.#queue.commit(this.#position, Math.floor(Number(message.commitTime) / 1000));
      case 'relation':
        return this.#define(message);
      case 'truncate':
        for (const { relationOid } of message.relations) {
          const relation = this.#relations.get(relationOid);
          if (relation) this.#queue.add({ op: 'truncate', schema: relation.schema, table: relation.table });
        }
        return;
      case 'insert':
      case 'update':
      case 'delete': {
        const relation = this.#relations.get(message.relation.relationOid);
        if (!relation) return;
        if (hasBom) restoreBoms(message);
        if (relation.logsKey) this.#queue.add(changeOf(message, relation));
        else this.#queue.giveUp(`is from a time when ${relation.table} logged another key`);
      }
    }
  }

  #define(message: Pgoutput.MessageRelation): void {
    // The driver would apply pg's global parsers, and reads oids as signed.
    for (const column of message.columns) column.parser = asText;
    const known = this.#tables.find(({ oid }) => oid === message.relationOid >>> 0);
    if (!known) return;
    const logged = message.columns.map(
      ({ name, typeOid, typeMod }) => [name, typeOid >>> 0, typeMod] as const,
    );
    if (JSON.stringify(logged) !== JSON.stringify(known.columns.map((column) => column.slice(0, 3))))
      this.#queue.markStale();
    const key = known.key ?? [];
    const columns = logged.map(([name, type]) => ({ name, parse: this.#parserOf(type) }));
    this.#relations.set(message.relationOid, {
      schema: known.schema,
      table: known.table,
      key,
      columns,
      keyColumns: columns.filter(({ name }) => key.includes(name)),
      logsKey: key.every((name) => message.keyColumns.includes(name)),
    });
  }
}

function changeOf(message: RowMessage, relation: Relation): TableChange {
  const { schema, table, columns } = relation;
  const keyIn = (texts: Fields, row = parseRow(relation.keyColumns, texts)): Key =>
    keyOf(relation.key, row, (name) => texts[name] as string);
  const old = message.tag === 'insert' ? null : (message.key ?? message.old);
  if (message.tag === 'delete') return { op: 'delete', schema, table, key: keyIn(old ?? {}) };

  const texts: Fields = message.new;
  // A large key that stays the same is logged as the old key only.
  if (old) for (const name of relation.key) texts[name] ??= old[name];
  const row = parseRow(columns, texts);
  const key = keyIn(texts, row);
  if (message.tag === 'insert') return { op: 'insert', schema, table, key, row };

  const change: TableChange = { op: 'update', schema, table, key, row, oldKey: old ? keyIn(old) : key };
  for (const { name } of columns) if (row[name] === undefined) (change.unchanged ??= []).push(name);
  return change;
}

/** The driver drops a byte order mark that begins a value. As NULs, which no text of PostgreSQL's has, it gets by. */
function hideBoms(bytes: Buffer): boolean {
  // Past the tag and the table's oid.
  let at = bytes.indexOf(BOM_BYTES, 5);
  if (at < 0 || !'IUD'.includes(bytes.toString('latin1', 0, 1))) return false;
  for (; at >= 0; at = bytes.indexOf(BOM_BYTES, at)) bytes.write(HIDDEN_BOM, at);
  return true;
}

function restoreBoms(message: RowMessage): void {
  const { key, old, new: row } = message as Partial<Pgoutput.MessageUpdate>;
  for (const texts of [key ?? {}, old ?? {}, row ?? {}])
    for (const name in texts) texts[name] &&= (texts[name] as string).replaceAll(HIDDEN_BOM, BOM);
}
