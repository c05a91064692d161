// Which of a file's fields mean what, and from a row to an event.
import type { ShopEvent } from '../events.js';
import { type Row, rowsOf, show } from './rows.js';

/** `page` and `latency` may be empty, for none. */
export interface Fields {
  time: string;
  /** Of the times that have no offset. */
  zone: 'UTC' | 'local';
  key: string;
  page: string;
  latency: string;
}

/** What the first lines of a file hold. */
export interface Sample {
  /** A value of each field. */
  examples: Row;
  /** The fields that can be the time. */
  times: string[];
  suggested: Omit<Fields, 'zone'>;
}

const SAMPLE_LINES = 200;
const ISO_8601 =
  /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:(Z|UTC)|([+-]\d\d):?(\d\d)?)?$/i;
const A_TIME = 'an ISO 8601 date and time, or seconds or milliseconds since 1970';

/** Throws if no event can be made of them. */
export async function sampleOf(file: File): Promise<Sample> {
  const rows: Row[] = [];
  const problems: string[] = [];
  const refusal = () =>
    new Error(
      `${problems[0] ?? 'It is empty.'}\nIt must be UTF-8 with one JSON object a line, or a gzip of that whose name ends in .gz.`,
    );
  function skip(line: number, problem: string): void {
    if (problems.push(`Line ${line} ${problem}`) === SAMPLE_LINES && rows.length === 0) throw refusal();
  }
  for await (const { row } of rowsOf(file, skip)) if (rows.push(row) === SAMPLE_LINES) break;
  if (rows.length === 0) throw refusal();

  const examples: Row = new Map();
  for (const [name, value] of rows.flatMap((row) => [...row]))
    if (!examples.has(name) && toText(value) !== undefined) examples.set(name, value);
  if (examples.size === 0) throw new Error('Its objects have no values. Each needs a time and a key.');

  const names = [...examples.keys()];
  const named = (pattern: RegExp, among = names) => among.find((name) => pattern.test(name));
  const isTime = (name: string) => rows.some((row) => !Number.isNaN(toTime(row.get(name), 'UTC')));
  // A large id looks like a time.
  const times = names.filter((name) => !/(^|[._-])(id|ID|Id)$|[a-z](Id|ID)$/.test(name) && isTime(name));
  const time = named(/(^|[.@])(ts|timestamp|time|date)$/i, times) ?? named(/time|_at$/i, times) ?? times[0];
  if (time === undefined) {
    const found = names.slice(0, 6).map((name) => `"${name}" is ${show(examples.get(name))}`);
    throw new Error(`No field holds a time, which must be ${A_TIME}. Here ${found.join(', ')}.`);
  }
  const key =
    named(/visitor|user(?!.?agent)|session|device|client|key/i) ??
    named(/(^|[._])(ip|host|addr)/i) ??
    names.find((name) => name !== time);
  const page = named(/page|path|url/i) ?? '';
  const latency = named(/latency|duration|elapsed/i) ?? '';
  return { examples, times, suggested: { time, key: key ?? time, page, latency } };
}

/** Gives the event, or else the end of a sentence that starts "Line 7". */
export function toEvent(row: Row, fields: Fields): ShopEvent | string {
  const unusable = (field: string, expected: string) =>
    `has ${show(row.get(field))} in "${field}", which must be ${expected}`;
  const ts = toTime(row.get(fields.time), fields.zone);
  if (Number.isNaN(ts)) return unusable(fields.time, A_TIME);
  const visitor = toText(row.get(fields.key));
  if (visitor === undefined) return unusable(fields.key, 'a key: text or a number');
  return {
    ts,
    delay: 0,
    visitor,
    type: toText(row.get('type')),
    page: toText(row.get(fields.page)),
    latency: toNumber(row.get(fields.latency)),
    order: toText(row.get('order')),
    amount: toNumber(row.get('amount')),
  };
}

/** The fields that should be numbers and hold something else. The event counts without them. */
export function nonNumbers(row: Row, { latency }: Fields): string[] {
  const isOther = (value: unknown) => value !== undefined && value !== null && toNumber(value) === undefined;
  return [...new Set([latency, 'amount'])].filter((field) => isOther(row.get(field)));
}

/** Epoch milliseconds, or `NaN`. */
export function toTime(value: unknown, zone: Fields['zone']): number {
  const number = toNumber(value);
  if (number !== undefined) {
    // From 1973 to 5138, a number's size tells seconds, milliseconds, microseconds and nanoseconds apart.
    const unit = [1e11, 1e14, 1e17, 1e20].findIndex((limit) => number < limit);
    if (number < 1e8 || unit < 0) return NaN;
    return Math.floor(unit === 0 ? number * 1000 : number / 1000 ** (unit - 1));
  }
  const [, date = '', clock = '', utc, hours, minutes = '00'] = ISO_8601.exec(toText(value) ?? '') ?? [];
  // Date.parse would read 30 February as a day in March.
  if (!new Date(date).toJSON()?.startsWith(date)) return NaN;
  const offset = hours ? `${hours}:${minutes}` : utc || zone === 'UTC' ? 'Z' : '';
  return Date.parse(`${date}T${clock.replace(',', '.')}${offset}`);
}

function toNumber(value: unknown): number | undefined {
  const number = Number(toText(value)?.trim() || NaN);
  return Number.isFinite(number) ? number : undefined;
}

const toText = (value: unknown): string | undefined =>
  ['string', 'number', 'bigint', 'boolean'].includes(typeof value) ? String(value) : undefined;
