import { check, checkChoice } from '../../common/options.js';
import { zoneOf } from '../../core/time/timestamps.js';
import { loadDriver } from '../driver.js';
import { Csv } from './csv.js';
import { type FileOptions, fileSource } from './file-source.js';
import { checkReadOptions, type FileOffset, type FileSource } from './lines.js';

/** A `'time'` is read as epoch milliseconds. With `?`, an empty cell is `null`. */
export type CsvColumnType = `${'string' | 'number' | 'time'}${'' | '?'}`;

/** The row that these columns give. */
export type CsvRow<Columns, Bigints = false> = {
  -readonly [Name in keyof Columns]:
    | (Columns[Name] extends `string${string}` ? string : number)
    | (Columns[Name] extends `number${string}` ? (true extends Bigints ? bigint : never) : never)
    | (Columns[Name] extends `${string}?` ? null : never);
};

export interface CsvOptions<Columns, Bigints extends boolean = boolean> extends FileOptions {
  /** The columns to read, by their names in the header, whatever its letter case. Others are left out. */
  columns: Columns;
  bigints?: Bigints | undefined;
  /** The decimal mark, for numbers such as `1,234` that do not show it. */
  decimal?: '.' | ',' | undefined;
  /** Whether the day or the month comes first, for dates such as `01/02/2026` that do not show it. */
  dateOrder?: 'dmy' | 'mdy' | undefined;
  /** The zone of the times that have no offset, such as `'UTC'` or `'Europe/Paris'`. */
  timeZone?: string | undefined;
  /** As `TextDecoder` names it, such as `'windows-1252'` or `'utf-16le'`. Default: `'utf-8'`. */
  encoding?: string | undefined;
}

const TYPES = ['string', 'number', 'time', 'string?', 'number?', 'time?'];

/**
 * A replayable source of the rows of a CSV file, with the offsets and options of `ndjsonFile`. The first line that
 * names every column is the header, and shows the separator. A value that may mean two things is an `INVALID_CSV`
 * error, which names the option that decides. It needs the package `csv-parse`.
 *
 * @example
 * ```ts
 * job.replayable('sales', csvFile('sales.csv', { columns: { ts: 'time', user: 'string', amount: 'number' } }));
 * ```
 */
export function csvFile<const Columns extends Record<string, CsvColumnType>, Bigints extends boolean = false>(
  path: string | URL,
  options: CsvOptions<Columns, Bigints>,
): FileSource<CsvRow<Columns, Bigints>> {
  const name = 'csvFile';
  checkReadOptions(name, options, ['columns', 'follow', 'decimal', 'dateOrder', 'timeZone', 'encoding']);
  const { decimal, dateOrder, bigints, onInvalid, encoding = 'utf-8' } = options;
  const columns = Object.entries<string>(options.columns ?? {});
  const isUsable =
    columns.length > 0 && !Array.isArray(options.columns) && !Object.hasOwn(options.columns, '__proto__');
  check(isUsable, name, 'columns', "such as { ts: 'time', user: 'string' }", options.columns);
  for (const [column, type] of columns)
    checkChoice(name, `the type of the column ${column}`, type ?? null, TYPES);
  checkChoice(name, 'decimal', decimal, ['.', ',']);
  checkChoice(name, 'dateOrder', dateOrder, ['dmy', 'mdy']);
  check(isReadable(encoding), name, 'encoding', "such as 'utf-8', 'windows-1252' or 'utf-16le'", encoding);
  const settings = {
    columns,
    decimal,
    dateOrder,
    bigints,
    onInvalid,
    encoding,
    zone: zoneOf(name, options.timeZone),
  };

  async function formatOf(label: string, after: FileOffset): Promise<Csv<CsvRow<Columns, Bigints>>> {
    const { parse } = await loadDriver(name, 'csv-parse', () => import('csv-parse/sync'));
    return new Csv(label, settings, parse, after);
  }
  return fileSource({ name, invalid: 'INVALID_CSV', formatOf }, path, options);
}

/** Big-endian UTF-16 has its line breaks the other way round. */
function isReadable(encoding: string): boolean {
  try {
    return new TextDecoder(encoding).encoding !== 'utf-16be';
  } catch {
    return false;
  }
}
