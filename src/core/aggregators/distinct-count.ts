import { errorOf, VERBOSE } from '../../common/errors.js';
import type { Key, KeyId } from '../../common/keys.js';
import { type Aggregator, builtIn } from './aggregator.js';
import { identity } from './identity.js';

/** Up to this length, a list is searched as quickly as a Set, which would take several times its memory. */
const SHORT = 16;

/** Short of where a Set gives out. */
const MAX_THINGS = 10_000_000;

/** The accumulator is a list, so that a checkpoint writes only what is new. Long ones get an index on first use. */
const indexes = new WeakMap<KeyId[], Set<KeyId>>();

/**
 * The exact number of different things that the selector gives. They are compared as keys are, and all are kept.
 *
 * @example
 * ```ts
 * windowBy(tumbling('1h'), distinctCount((view) => view.user)); // visitors per hour
 * ```
 */
export function distinctCount<T>(selector: (value: T) => Key): Aggregator<T, unknown, number> {
  const select = identity('distinctCount', selector);
  return builtIn<T, KeyId[], number>(
    { shape: 'distinctCount', lists: true, isSet: true },
    {
      create: () => [],
      add: (ids, value) => include(ids, select(value)),
      merge: (a, b) => b.reduce(include, a),
      result: (ids) => ids.length,
      commutative: true,
    },
  );
}

function include(ids: KeyId[], id: KeyId): KeyId[] {
  if (ids.length <= SHORT) {
    if (!ids.includes(id)) ids.push(id);
    return ids;
  }
  let index = indexes.get(ids);
  if (!index) indexes.set(ids, (index = new Set(ids)));
  if (index.add(id).size > ids.length) ids.push(id);
  if (ids.length <= MAX_THINGS) return ids;
  const problem = `over ${MAX_THINGS} different things in one count`;
  throw errorOf(
    'LIMIT_REACHED',
    VERBOSE && `distinctCount: ${problem}. Use approxDistinct.`,
    'distinctCount',
    ids.length,
  );
}
