// From the lines of a file to events.
import type { ShopEvent } from '../events.js';

export type Row = Record<string, unknown>;

/** Which of a file's fields mean what. `page` and `latency` may be empty, for none. */
export interface Fields {
  time: string;
  unit: 'milliseconds' | 'seconds';
  key: string;
  page: string;
  latency: string;
}

const LONGEST_LINE = 1_000_000;
const ISO_WITH_OFFSET = /^(\d{4}-\d\d-\d\d)[T ][\d:.]+(Z|[+-]\d\d:?\d\d)$/;

/** Streams the lines. The decoder drops a BOM, and to JSON a carriage return is white space. */
export async function* linesOf(file: Blob): AsyncGenerator<string> {
  let rest = '';
  const reader = file.stream().pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = (rest + chunk.value).split('\n');
    rest = lines.pop() ?? '';
    yield* lines;
    if (rest.length > LONGEST_LINE)
      throw new Error('has over a million characters. Put one event on each line');
  }
  yield rest;
}

/** Errors here and in `toEvent` complete a sentence that starts "Line 7". */
export function toRow(line: string): Row {
  let row: unknown;
  try {
    row = JSON.parse(line);
  } catch {
    throw new Error(`is not JSON: ${line.trim().slice(0, 60)}`);
  }
  if (typeof row === 'object' && row && !Array.isArray(row)) return row as Row;
  throw new Error(`is not a JSON object: ${line.trim().slice(0, 60)}`);
}

export function toEvent(row: Row, fields: Fields): ShopEvent {
  const ts = toTime(row[fields.time], fields.unit);
  if (Number.isNaN(ts)) throw unusable(row, fields.time, 'a number, or an ISO 8601 time with an offset');
  if (ts > Date.now() + 3_600_000) throw unusable(row, fields.time, `a time in the past, in ${fields.unit}`);
  const visitor = toText(row[fields.key]);
  if (visitor === undefined) throw unusable(row, fields.key, 'a key: text or a number');
  return {
    ts,
    visitor,
    type: toText(row.type) ?? 'view',
    page: toText(row[fields.page]) ?? '(no page)',
    latency: toNumber(row[fields.latency]),
    order: toText(row.order),
    amount: toNumber(row.amount),
  };
}

export function toTime(value: unknown, unit: Fields['unit']): number {
  if (typeof value === 'number') return new Date(unit === 'seconds' ? value * 1000 : value).getTime();
  const [text = '', date = ''] = (typeof value === 'string' && ISO_WITH_OFFSET.exec(value)) || [];
  // Date.parse would read 30 February as a day in March.
  return new Date(date).toJSON()?.startsWith(date) ? Date.parse(text) : NaN;
}

function toNumber(value: unknown): number | undefined {
  const number = typeof value === 'string' && value.trim() ? Number(value) : value;
  return Number.isFinite(number) ? (number as number) : undefined;
}

const toText = (value: unknown) =>
  typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean'
    ? `${value}`
    : undefined;

function unusable(row: Row, field: string, expected: string): Error {
  const found = JSON.stringify(row[field])?.slice(0, 60) ?? 'nothing';
  return new Error(`has ${found} in "${field}", which must be ${expected}`);
}
