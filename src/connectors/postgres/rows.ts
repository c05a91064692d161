// The rows in pgoutput's messages. The driver's reader of these drops a byte order mark that begins a value, and takes
// several times as long.
import type { Key } from '../../common/keys.js';
import { keyOf, type TableChange, type TableName } from '../changes/transaction.js';
import { type Column, parseRow, type Texts } from './values.js';

/** A followed table, as the log has it at the moment. */
export interface Relation extends TableName {
  key: string[];
  columns: Column[];
}

const [INSERT, UPDATE, DELETE, NEW_ROW, TEXT, NULL] = Buffer.from('IUDNtn');
/** Past the message's tag and the table's oid. */
const FIRST_ROW = 5;

/** The oid of the table, if the message is about a row. */
export function tableOfRow(message: Buffer): number | undefined {
  const tag = message[0];
  return tag === INSERT || tag === UPDATE || tag === DELETE ? message.readUInt32BE(1) : undefined;
}

/** Reads a mark, a count and that many values, and returns where they end. One that is left out is `undefined`. */
function readTexts(message: Buffer, from: number, texts: Texts): number {
  let at = from + 3;
  for (let count = message.readUInt16BE(from + 1); count > 0; count--) {
    const kind = message[at++];
    if (kind === TEXT) texts.push(message.toString('utf8', at + 4, (at += 4 + message.readUInt32BE(at))));
    else texts.push(kind === NULL ? null : undefined);
  }
  return at;
}

export function keyIn({ key, columns }: Relation, texts: Texts, row = parseRow(columns, texts)): Key {
  return keyOf(key, row, (part) => `${texts[columns.findIndex(({ name }) => name === part)]}`);
}

export function changeOf(message: Buffer, relation: Relation): TableChange {
  const { schema, table, columns } = relation;
  // The old key, or with REPLICA IDENTITY FULL the old row. An update that keeps its key may have neither.
  const old: Texts | undefined = message[FIRST_ROW] === NEW_ROW ? undefined : [];
  const next = old ? readTexts(message, FIRST_ROW, old) : FIRST_ROW;
  if (old && message[0] === DELETE) return { op: 'delete', schema, table, key: keyIn(relation, old) };

  const texts: Texts = [];
  readTexts(message, next, texts);
  let unchanged: string[] | undefined;
  for (let index = texts.indexOf(undefined); index >= 0; index = texts.indexOf(undefined, index + 1)) {
    texts[index] = old?.[index] ?? undefined;
    if (texts[index] === undefined) (unchanged ??= []).push(`${columns[index]?.name}`);
  }
  const row = parseRow(columns, texts);
  const key = keyIn(relation, texts, row);
  if (message[0] === INSERT) return { op: 'insert', schema, table, key, row };
  const change: TableChange = {
    op: 'update',
    schema,
    table,
    key,
    row,
    oldKey: old ? keyIn(relation, old) : key,
  };
  if (unchanged) change.unchanged = unchanged;
  return change;
}
