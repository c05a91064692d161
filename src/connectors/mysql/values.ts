// The snapshot comes through one driver and the log through another. Each value of either is brought to one form.
import type { Key } from '../../common/keys.js';
import { parseTime } from '../changes/times.js';
import { type Fields, keyOf, setField } from '../changes/transaction.js';

type Convert = (value: never) => unknown;

interface Column {
  name: string;
  convert: Convert;
}

const asIs = (value: unknown): unknown => value;

/** A copy, since the driver's `Buffer` is a view of a whole packet. */
const toBytes = (value: Buffer): Uint8Array => new Uint8Array(value);

/** A date with a zero for its month or day is `null`. */
function toDate(text: string): Date | null {
  return text.includes('-00') ? null : parseTime(text);
}

/** The shortest number that is the same in 32 bits: 1.1, not 1.100000023841858. */
function toFloat(value: number): number {
  for (let digits = 6; digits < 10; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}

/** MariaDB's JSON is text with a check, which older rows need not pass. */
function toJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** The log's driver misses a carry in a negative time, and gives -01:00:00 as -00:63:64. */
function toTime(text: string): string {
  return text.replace(/(\d+):(\d\d):64/, (_, hours: string, minutes: string) => {
    const parts = minutes === '63' ? [Number(hours) + 1, 0, 0] : [hours, Number(minutes) + 1, 0];
    return parts.map((part) => String(part).padStart(2, '0')).join(':');
  });
}

const CONVERTERS: Record<string, Convert> = {
  bigint: BigInt,
  decimal: (text: string) => text.replace(/^0+(?=\d)/, ''), // ZEROFILL
  float: toFloat,
  date: toDate,
  datetime: toDate,
  timestamp: toDate,
  time: toTime,
  year: (year: number) => (year === 1900 ? 0 : year),
  enum: (label?: string) => label ?? '',
  json: toJson,
};

/** Converts the rows of one table. */
export class RowReader {
  readonly #columns: Column[];
  readonly #keyColumns: Column[];
  readonly #key: readonly string[];

  /** Each type is spelt as in a definition, as `bigint unsigned`. */
  constructor(columns: readonly { name: string; type: string }[], key: readonly string[]) {
    this.#key = key;
    this.#columns = columns.map(({ name, type }) => ({ name, convert: CONVERTERS[baseOf(type)] ?? asIs }));
    this.#keyColumns = this.#columns.filter(({ name }) => key.includes(name));
  }

  row(raw: Fields, columns = this.#columns): Fields {
    const row: Fields = {};
    for (const { name, convert } of columns) {
      const value = raw[name];
      setField(
        row,
        name,
        value === null ? null : Buffer.isBuffer(value) ? toBytes(value) : convert(value as never),
      );
    }
    return row;
  }

  key(raw: Fields, row = this.row(raw, this.#keyColumns)): Key {
    return keyOf(this.#key, row, (name) => {
      const value = raw[name];
      return Buffer.isBuffer(value) ? value.toString('hex') : String(value);
    });
  }
}

export function baseOf(type: string): string {
  return type.replace(/[( ].*/s, '');
}
