import { codeOf, show, TidemarkError } from '../../common/errors.js';
import type { Replayed } from '../../job/source/replay.js';
import { cellsOf, type Header, type Parse, toHeader } from './csv-header.js';
import { type Spelling, toNumber, toTime, Unreadable } from './csv-values.js';
import {
  type FileOffset,
  type Format,
  type Line,
  type LineError,
  lineError,
  type ReadOptions,
  reject,
  textOf,
} from './lines.js';

export interface CsvSettings extends Spelling, ReadOptions {
  readonly columns: readonly (readonly [name: string, type: string])[];
  readonly encoding: string;
  readonly bigints: boolean | undefined;
}

/** How many lines of a title may stand above the header. */
const MAX_TITLE_LINES = 100;

/** A quote that is open for longer than this is taken for a stray one. */
const MAX_ROW_LINES = 10_000;

const [LF, CR] = [10, 13];

interface TextLine {
  /** With its line break. */
  readonly text: string;
  readonly number: number;
  readonly offset: FileOffset;
}

/** Rows under a header, which goes into each offset for a run that begins there. */
export class Csv<T> implements Format<T> {
  readonly #label: string;
  readonly #settings: CsvSettings;
  readonly #parse: Parse;
  readonly #decoder: TextDecoder;
  /** How many bytes a line break's character has. */
  readonly #unit: number;
  #header: Header | undefined;
  /** The fewest columns that a line has lacked, while there is no header. */
  #missing: readonly string[] | undefined;
  /** The lines of a row in which a quote is still open. */
  #open: TextLine[] = [];

  constructor(label: string, settings: CsvSettings, parse: Parse, { header }: FileOffset) {
    this.#label = label;
    this.#settings = settings;
    this.#parse = parse;
    this.#decoder = new TextDecoder(settings.encoding, { fatal: true });
    // Node's short cut for windows-1252 misreads € and curly quotes, and is not taken once a decoder has streamed.
    if (this.#decoder.encoding !== 'utf-8') this.#decoder.decode(undefined, { stream: true });
    this.#unit = this.#decoder.encoding === 'utf-16le' ? 2 : 1;
    if (header !== undefined && !this.#tryHeader(header, 1)) throw this.#noHeader();
  }

  /** A line ends in LF, CRLF or CR. */
  endOfLine(bytes: Uint8Array, from: number, start: number): number {
    const unit = this.#unit;
    const is = (character: number, at: number): boolean =>
      bytes[at] === character && (unit === 1 || bytes[at + 1] === 0);
    for (let at = from - ((from - start) % unit); at < bytes.length; at += unit) {
      if ((bytes[at] as number) > CR) continue;
      if (is(LF, at) || (is(CR, at) && at + 2 * unit <= bytes.length && !is(LF, at + unit))) return at + unit;
    }
    return 0;
  }

  *read(lines: Iterable<Line>, isLast: boolean): Iterable<Replayed<T, FileOffset>> {
    for (const { bytes, number, offset } of lines) {
      let text;
      try {
        text = this.#decoder.decode(bytes);
      } catch (cause) {
        const cure = "Save it as UTF-8, or pass encoding, such as 'windows-1252' or 'utf-16le'.";
        const error = this.#error(
          number,
          `is not in ${this.#decoder.encoding}: ${show(textOf(bytes))}. ${cure}`,
          cause,
        );
        if (!this.#header) throw error;
        reject(
          this.#open
            .splice(0)
            .map((line) => line.text)
            .join('') + textOf(bytes),
          error,
          this.#settings,
        );
        continue;
      }
      if (this.#header) yield* this.#take({ text, number, offset }, this.#header);
      else this.#seekHeader({ text, number, offset });
    }
    // A line with most of the columns was meant as the header, so a file that is followed need not be waited for.
    const isHopeless = this.#missing && (isLast || this.#missing.length < this.#settings.columns.length / 2);
    if (!this.#header && isHopeless) throw this.#noHeader();
    while (isLast && this.#header && this.#open.length > 0) yield* this.#skipStrayQuote(this.#header);
  }

  /** A title may hold a stray quote, and a header a quoted line break, so a line is tried both alone and with those. */
  #seekHeader(line: TextLine): void {
    const open = [...this.#open, line];
    this.#open = hasOddQuotes(joined(open)) ? open : [];
    const texts = new Set([joined(open), joined([line])]);
    if ([...texts].some((text) => text.trim() && this.#tryHeader(text, line.number))) this.#open = [];
    else if (line.number > MAX_TITLE_LINES) throw this.#noHeader();
  }

  #tryHeader(text: string, number: number): boolean {
    const names = this.#settings.columns.map(([name]) => name);
    let found;
    try {
      found = toHeader(this.#parse, text, names);
    } catch (error) {
      throw this.#error(number, (error as Unreadable).message);
    }
    if (!('missing' in found)) this.#header = found;
    else if (found.missing.length < (this.#missing?.length ?? Infinity)) this.#missing = found.missing;
    return this.#header !== undefined;
  }

  *#take(line: TextLine, header: Header): Iterable<Replayed<T, FileOffset>> {
    const open = this.#open;
    if (open.push(line) > MAX_ROW_LINES) return yield* this.#skipStrayQuote(header);
    if (open.length > 1 && !hasOddQuotes(line.text)) return;
    const text = joined(open);
    let cells;
    try {
      cells = cellsOf(this.#parse, text, header.separator, header.isPadded);
    } catch (error) {
      if (codeOf(error) !== 'CSV_QUOTE_NOT_CLOSED') yield* this.#skipStrayQuote(header);
      return;
    }
    this.#open = [];
    // Files that were joined end to end repeat the header.
    if (text === header.text || cells.every((cell) => !cell.trim())) return;
    let value;
    try {
      value = this.#toRow(cells, header);
    } catch (error) {
      const problem = `${(error as Unreadable).message} To skip such rows, pass onInvalid.`;
      return reject(text, this.#error(line.number - open.length + 1, problem), this.#settings);
    }
    line.offset.header = header.text;
    yield { value, offset: line.offset };
  }

  /** Only the line that opened the quote is to blame. Those after it are read again. */
  *#skipStrayQuote(header: Header): Iterable<Replayed<T, FileOffset>> {
    const [first, ...others] = this.#open.splice(0) as [TextLine, ...TextLine[]];
    const text = joined([first]);
    const problem = `has a quote that is not closed where its cell ends: ${show(text)}. Double each quote within quotes.`;
    reject(text, this.#error(first.number, problem), this.#settings);
    for (const line of others) yield* this.#take(line, header);
  }

  #toRow(cells: readonly string[], { width, places, separator }: Header): T {
    const miscount = (): Unreadable =>
      new Unreadable(
        `has ${cells.length} cells, and the header ${width}. Put quotes around a value that holds ${show(separator)}.`,
      );
    if (cells.length > width && cells.slice(width).some((cell) => cell.trim())) throw miscount();
    const row: Record<string, unknown> = {};
    this.#settings.columns.forEach(([name, type], index) => {
      const cell = cells[places[index] as number];
      if (cell === undefined && !type.endsWith('?')) throw miscount();
      try {
        row[name] = this.#toValue(cell ?? '', type, separator);
      } catch (error) {
        throw new Unreadable(
          `has ${show(cell)} in the column ${show(name)}, which ${(error as Unreadable).message}`,
        );
      }
    });
    return row as T;
  }

  #toValue(cell: string, type: string, separator: string): unknown {
    if (type === 'string') return cell;
    const text = cell.trim();
    if (!text && type.endsWith('?')) return null;
    if (!text) throw new Unreadable(`is empty. To read that as null, give the column the type '${type}?'.`);
    if (type === 'string?') return cell;
    return type.startsWith('time') ? toTime(text, this.#settings) : toNumber(text, this.#settings, separator);
  }

  #noHeader(): TidemarkError {
    const problem = `has no header with every column: the nearest line lacks ${show(this.#missing)}.`;
    const cure = `Name the columns as the file does, within its first ${MAX_TITLE_LINES} lines.`;
    return new TidemarkError('INVALID_CSV', `${this.#label} ${problem} ${cure}`);
  }

  #error(number: number, problem: string, cause?: unknown): LineError {
    return lineError('INVALID_CSV', this.#label, number, problem, cause);
  }
}

/** The text of a row, without its last line break. */
function joined(lines: readonly TextLine[]): string {
  return lines.reduce((all, { text }) => all + text, '').replace(/\r?\n$|\r$/, '');
}

const hasOddQuotes = (text: string): boolean => text.split('"').length % 2 === 0;
