// What the text of a cell means. Each cell is judged alone, so that a resumed run reads it as the first would have.
import { needsZone, toTimestamp, type Zone } from '../../core/time/timestamps.js';
import { isLarge, toBigint } from '../exact-json.js';

export interface Spelling {
  readonly decimal: '.' | ',' | undefined;
  readonly dateOrder: 'dmy' | 'mdy' | undefined;
  readonly zone: Zone | undefined;
  readonly bigints: boolean | undefined;
}

/** What is wrong with a row or a cell, as the end of a sentence, and what to do. */
export class Unreadable extends Error {}

const PLAIN_NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const ONE_MARK_BEFORE_THREE = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/;
const GROUPED = /^[-+]?[1-9]\d{0,2}([.,'’\s])(\d{2,3}\1)*\d{3}(?=$|[.,])/;

export function toNumber(cell: string, { decimal, bigints }: Spelling, separator: string): number | bigint {
  const text = cell.replace('−', '-');
  // Where cells are parted by semicolons, that is mostly because the decimal mark is a comma.
  if (!decimal && ONE_MARK_BEFORE_THREE.test(text) && (separator === ';' || text.includes(',')))
    throw new Unreadable("may have thousands or decimals. Pass decimal: '.' or decimal: ','.");
  const mark = decimal ?? markOf(text);
  const [grouped = '', groupMark] = GROUPED.exec(text) ?? [];
  const whole =
    groupMark && groupMark !== mark ? grouped.replaceAll(groupMark, '') + text.slice(grouped.length) : text;
  const plain = mark === '.' ? whole : whole.includes('.') ? '' : whole.replace(',', '.');
  if (!PLAIN_NUMBER.test(plain) || !Number.isFinite(Number(plain))) {
    const hint = decimal ? ` with decimal: '${decimal}'` : '';
    throw new Unreadable(`is not a number${hint}. Save it without a unit, or read the column as a 'string'.`);
  }
  return bigints && isLarge(plain) ? toBigint(plain) : Number(plain);
}

/** The last point or comma is the decimal mark, unless it is there twice. */
function markOf(text: string): string {
  const [last, other] = text.lastIndexOf(',') > text.lastIndexOf('.') ? [',', '.'] : ['.', ','];
  return text.indexOf(last) === text.lastIndexOf(last) ? last : other;
}

const DATE_AND_TIME =
  /^(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)(?:(?:T|,?\s+)(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*([AP]M)?\s*(Z|UTC|GMT|[-+][\d:]+)?)?$/i;

/** A spreadsheet's count of days, and a date without marks. Both would pass for moments in January 1970. */
const DAYS_OR_DATE = /^(\d{5}\.\d+|(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d)$/;

const NO_TIME =
  'is not a time. Give epoch milliseconds, or a date with a four-digit year as in 2026-03-01T10:00:00Z.';

/** Epoch milliseconds. */
export function toTime(text: string, spelling: Spelling): number {
  const isEpoch = /^-?\d+(\.\d+)?$/.test(text) && !DAYS_OR_DATE.test(text);
  const time = isEpoch ? Number(text) : toIso(text, spelling);
  const timestamp = toTimestamp(time, spelling.zone);
  if (!Number.isNaN(timestamp)) return timestamp;
  throw new Unreadable(needsZone(time) ? "has no offset. Pass timeZone, such as 'UTC'." : NO_TIME);
}

function toIso(text: string, { dateOrder, zone }: Spelling): string {
  const [, first = '', , second = '', third = '', hour = '0', rest = ':00', half, offset = ''] =
    DATE_AND_TIME.exec(text) ?? [];
  let date = [first, second, third];
  if (third.length === 4) {
    if (!dateOrder && +first <= 12 && +second <= 12 && +first !== +second) {
      const also = zone || offset ? '' : ', and timeZone';
      throw new Unreadable(`may have the day or the month first. Pass dateOrder: 'dmy' or 'mdy'${also}.`);
    }
    date = (dateOrder ? dateOrder === 'dmy' : +first > 12) ? [third, second, first] : [third, first, second];
  }
  if (half && +hour > 12) throw new Unreadable(NO_TIME);
  const hours = half ? (+hour % 12) + (/p/i.test(half) ? 12 : 0) : hour;
  return `${date.map(twoDigits).join('-')}T${twoDigits(hours)}${rest}${offset.replace(/UTC|GMT/i, 'Z')}`;
}

const twoDigits = (part: string | number): string => `${part}`.padStart(2, '0');
