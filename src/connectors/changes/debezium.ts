import { filter, map, type OperatorFunction } from 'rxjs';
import { show, TidemarkError } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import { check, checkOptions } from '../../common/options.js';
import { parseExactly } from '../exact-json.js';
import { convert, type Schema } from './debezium-values.js';
import {
  type Fields,
  isNamed,
  keyOf,
  setField,
  type TableChange,
  type TableName,
  type Transaction,
} from './transaction.js';

export interface DebeziumOptions {
  /**
   * The columns of each table's primary key, as `{ lines: ['order_id', 'number'] }`, for messages that come without
   * their Kafka key. Default: the column `id`.
   */
  keys?: Record<string, readonly string[]> | undefined;
}

interface Envelope {
  op?: string;
  before?: Fields | null;
  after?: Fields | null;
  source?: { db?: string; schema?: string; table?: string; ts_ms?: number };
  ts_ms?: number;
}

const NAME = 'fromDebezium';

/** Stands for a large value that an update leaves out: in a column of text, and in one of bytes. */
const UNAVAILABLE: unknown[] = ['__debezium_unavailable_value', 'X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=='];

/**
 * Reads Debezium's change events, for `tableOf`. A message is a Kafka record, `{ key, value }`, or its value alone;
 * each part may be JSON text, its bytes or the parsed object, with or without a schema. Each change is a transaction
 * of its own. Tombstones, heartbeats and messages about transactions or schemas are passed over.
 *
 * @example
 * ```ts
 * message$.pipe(fromDebezium(), tableOf<Order>('orders'));
 * ```
 */
export function fromDebezium(options: DebeziumOptions = {}): OperatorFunction<unknown, Transaction> {
  checkOptions(NAME, options, ['keys']);
  const keys = Object.entries(options.keys ?? {});
  for (const [table, columns] of keys) {
    const isList =
      Array.isArray(columns) && columns.length > 0 && columns.every((name) => typeof name === 'string');
    check(isList, NAME, `keys.${table}`, "a list of columns, as ['id']", columns);
  }
  return (message$) =>
    message$.pipe(
      map((message) => transactionOf(message, keys)),
      filter((transaction) => transaction !== undefined),
    );
}

function transactionOf(message: unknown, keys: [string, readonly string[]][]): Transaction | undefined {
  const outer = parse(message);
  const record = isObject(outer) && 'value' in outer ? outer : { value: outer };
  const { payload, schema } = unwrap(record.value);
  if (payload === null || payload === undefined) return undefined;
  if (!isObject(payload)) throw invalid(payload);
  const { op, before, after, source, ts_ms } = payload as Envelope;
  if (op === 'm' || (op === undefined && isNotice(payload))) return undefined;
  if (typeof source?.table !== 'string') throw invalid(payload);

  const name = { schema: source.schema ?? source.db ?? '', table: source.table };
  const time = Number(source.ts_ms ?? ts_ms);
  if (op === 't') return { time, changes: [{ op: 'truncate', ...name }] };

  const rowSchema = schema?.fields?.find(({ field }) => field === 'after' || field === 'before');
  const keyFields = unwrap(record.key).payload;
  const columns =
    keys.find(([table]) => isNamed(name, table))?.[1] ??
    (isObject(keyFields) ? Object.keys(keyFields) : ['id']);
  const hasKey = (raw: Fields): boolean => columns.every((column) => (raw[column] ?? null) !== null);
  const keyIn = (raw: Fields, row = convert(raw, rowSchema) as Fields): Key => {
    if (!hasKey(raw)) throw noKey(name, columns, raw);
    return keyOf(columns, row, (column) => String(raw[column]));
  };

  const old = before ?? (isObject(keyFields) ? keyFields : undefined);
  if (op === 'd') return { time, changes: [{ op: 'delete', ...name, key: keyIn(old ?? {}) }] };
  if (!isObject(after) || (op !== 'c' && op !== 'r' && op !== 'u')) throw invalid(payload);

  const unchanged = Object.keys(after).filter((column) => UNAVAILABLE.includes(after[column]));
  const known = { ...after };
  for (const column of unchanged) setField(known, column, undefined);
  const row = convert(known, rowSchema) as Fields;
  const key = keyIn(after, row);
  const oldKey = old && hasKey(old) ? keyIn(old) : key;
  const change: TableChange =
    op === 'u' || unchanged.length > 0
      ? { op: 'update', ...name, key, row, oldKey, ...(unchanged.length > 0 && { unchanged }) }
      : { op: op === 'r' ? 'read' : 'insert', ...name, key, row };
  return { time, changes: [change] };
}

function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A transaction's beginning or end, a change of the schema, or a heartbeat. */
function isNotice(payload: Fields): boolean {
  if (payload.status === 'BEGIN' || payload.status === 'END') return true;
  return 'ddl' in payload || Object.keys(payload).join() === 'ts_ms';
}

function parse(part: unknown): unknown {
  const text = part instanceof Uint8Array ? new TextDecoder().decode(part) : part;
  if (typeof text !== 'string') return text;
  try {
    return text.trim() === '' ? null : parseExactly(text);
  } catch (cause) {
    const problem = `${show(text)} is not JSON. Set Debezium's key and value converters to JsonConverter.`;
    throw new TidemarkError('INVALID_JSON', `${NAME}: ${problem}`, { cause });
  }
}

function unwrap(part: unknown): { payload: unknown; schema?: Schema | null } {
  const value = parse(part);
  const isWrapped =
    isObject(value) && 'payload' in value && (isObject(value.payload) || value.payload === null);
  return isWrapped ? (value as { payload: unknown }) : { payload: value };
}

function invalid(payload: unknown): TidemarkError {
  const cure = 'It needs op, source.table and the row, so do without the ExtractNewRecordState transform.';
  return new TidemarkError('INVALID_JSON', `${NAME}: ${show(payload)} is not a change event. ${cure}`);
}

function noKey({ table }: TableName, columns: readonly string[], row: Fields): TidemarkError {
  const cure = `Pass whole Kafka records, or name its key: fromDebezium({ keys: { ${show(table)}: ['…'] } }).`;
  const problem = `a row of ${show(table)}, ${show(row)}, lacks the primary key ${show(columns)}.`;
  return new TidemarkError('INVALID_KEY', `${NAME}: ${problem} ${cure}`);
}
