import { errorOf, show, VERBOSE } from '../common/errors.js';
import type { KeyMatches } from './key-matches.js';
import type { Ledger } from './ledger.js';

/** The most partial matches of one key. */
const MAX_BRANCHES = 100_000;
/** The most steps and branches of all keys together, beyond an allowance for each event that is held. */
const MAX_SIZE = 1_000_000;
const ALLOWANCE = 10;

/** Stops a pattern that explodes, on one key or a little on each of many, before memory runs out. */
export function checkLimits(label: string, { key, size }: KeyMatches, ledger: Ledger): void {
  if (size <= MAX_BRANCHES && ledger.size <= MAX_SIZE + ALLOWANCE * ledger.eventCount) return;
  const problem =
    size > MAX_BRANCHES
      ? `the key ${show(key)} has more than ${MAX_BRANCHES} partial matches`
      : `at the key ${show(key)}, all partial matches and their steps number more than ${MAX_SIZE} ` +
        `plus ${ALLOWANCE} for each event held`;
  throw errorOf(
    'LIMIT_REACHED',
    VERBOSE &&
      `${label}: ${problem}. Set a shorter within(), make the conditions stricter, bound each loop with times(), ` +
        'until() or greedy(), or do without followedByAny() and allowCombinations().',
    label,
    key,
    size,
  );
}
