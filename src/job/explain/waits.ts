import type { Key } from '../../common/keys.js';
import type { Operator } from '../../core/runtime/job-link.js';
import type { Wait } from './explanation.js';
import type { Reader } from './reader.js';
import { instant } from './words.js';

/** A question about one key of one operator. */
export interface Question {
  readonly operator: Operator;
  readonly stored: Reader;
  readonly key: Key;
  readonly watermark: number;
}

/** Finds what one kind of operator holds for a key, from the tables that it stores. */
export type Finder = (question: Question) => Iterable<Wait>;

/** `outcome` begins a sentence, as "Its timer fires". */
export function waitUntil(
  what: Wait['what'],
  outcome: string,
  until: number,
  waitsFor: 'watermark' | 'clock' = 'watermark',
): Wait {
  return { what, waitsFor, until, text: `${outcome} when the ${waitsFor} reaches ${instant(until)}.` };
}
