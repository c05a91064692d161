import type { parse } from 'csv-parse/sync';
import { show } from '../../common/errors.js';
import { Unreadable } from './csv-values.js';

export type Parse = typeof parse;

const SEPARATORS = [',', ';', '\t', '|'];

/** Parts the cells of a file with one column, whose values may hold any separator. */
const NONE = '\0';

/** A whole cell, with no quote but those around it. */
const SIMPLE = /^(?:[^"]*|"[^"]*")$/;

/** A row that names every column, and so says how the others are laid out. */
export interface Header {
  readonly text: string;
  readonly separator: string;
  /** Whether there are spaces around the separators, which are then no part of the values. */
  readonly isPadded: boolean;
  /** Up to the last cell that has a name. */
  readonly width: number;
  /** Where each column is. */
  readonly places: readonly number[];
}

/** The cells of one row. A quote within a cell of a single line is taken as it stands, as in `5" disk`. */
export function cellsOf(parse: Parse, text: string, delimiter: string, trim: boolean): string[] {
  const pieces = text.split(delimiter);
  // Most rows are plain, and setting the parser up for one costs several times as much as reading it.
  if (!trim && !text.includes('"')) return pieces;
  if (!trim && pieces.every((piece) => SIMPLE.test(piece)))
    return pieces.map((piece) => piece.replaceAll('"', ''));
  return (
    parse(text, { delimiter, trim, relax_quotes: !/[\r\n]/.test(text), record_delimiter: '\n' })[0] ?? []
  );
}

const simplified = (name: string): string =>
  name
    .normalize()
    .toLowerCase()
    .replace(/[\s_-]/g, '');

/** The header that this row is, or else the columns that it lacks. */
export function toHeader(
  parse: Parse,
  text: string,
  columns: readonly string[],
): Header | { missing: readonly string[] } {
  let missing = columns;
  const present = SEPARATORS.filter((separator) => text.includes(separator));
  for (const separator of [...present, NONE]) {
    let cells: string[];
    try {
      cells = cellsOf(parse, text, separator, true);
    } catch {
      continue;
    }
    const places = columns.map((column) => placeOf(column, cells));
    const lacking = columns.filter((_, index) => places[index] === -1);
    if (lacking.length < missing.length) missing = lacking;
    if (lacking.length > 0) continue;
    const isPadded =
      text
        .split(separator)
        .slice(1)
        .every((cell) => cell.startsWith(' ')) && separator !== NONE;
    return { text, separator, isPadded, width: cells.findLastIndex(Boolean) + 1, places };
  }
  return { missing };
}

/** Letter case, spaces, `_` and `-` count only where they tell two cells apart. */
function placeOf(column: string, cells: readonly string[]): number {
  const [names, name] = cells.includes(column)
    ? [cells, column]
    : [cells.map(simplified), simplified(column)];
  if (names.indexOf(name) === names.lastIndexOf(name)) return names.indexOf(name);
  throw new Unreadable(`has the column ${show(column)} twice. Rename one.`);
}
