import type { OperatorFunction } from 'rxjs';
import { show, VERBOSE } from '../../common/errors.js';
import { invalidKey, isKey, type Key, type Keyed } from '../../common/keys.js';
import { checkFunction } from '../../common/options.js';
import { Relay, type Sink } from '../runtime/channel.js';
import type { JobLink } from '../runtime/job-link.js';
import { Stream, toStream } from '../rxjs/stream.js';

/**
 * Gives each event the key under which the operators after it keep their state.
 * `undefined`, `NaN` or an object as a key is an `INVALID_KEY` error. For a key of several parts, return an array.
 *
 * @example
 * ```ts
 * of({ user: 'ada' }).pipe(keyBy((e) => e.user)); // { key: 'ada', value: { user: 'ada' } }
 * ```
 */
export function keyBy<T, const K extends Key>(selector: (event: T) => K): OperatorFunction<T, Keyed<K, T>> {
  checkFunction('keyBy', 'selector', selector);
  return (source) => {
    const { lineage, connect } = toStream('keyBy', source);
    return new Stream(lineage, (out, mailbox, scope) =>
      connect(new KeyBy(out, selector, lineage.job), mailbox, scope),
    );
  };
}

class KeyBy<T, K> extends Relay<T, Keyed<K, T>> {
  readonly #selector: (event: T) => K;
  readonly #job: JobLink | undefined;
  #hasWarned = false;

  constructor(out: Sink<Keyed<K, T>>, selector: (event: T) => K, job: JobLink | undefined) {
    super(out);
    this.#selector = selector;
    this.#job = job;
  }

  element(value: T, timestamp: number): void {
    let key: K;
    try {
      key = this.#selector(value);
      if (typeof key !== 'string') key = this.#checked(key, value);
    } catch (error) {
      if (this.#job?.skipper?.skip(error)) return;
      this.#job?.fail(error);
      return this.out.error(error);
    }
    this.out.element({ key, value }, timestamp);
  }

  #checked(key: K, event: T): K {
    if (!isKey(key)) throw invalidKey('keyBy', key, event);
    if (VERBOSE && !this.#hasWarned && isImprecise(key)) {
      this.#hasWarned = true;
      console.warn(
        `Tidemark: keyBy: the key ${show(key)} is above 2^53, where different ids become one number. ` +
          "Use a string or a bigint, as ndjsonFile's bigints option gives.",
      );
    }
    return copyOf(key) as K;
  }
}

const isImprecise = (key: Key): boolean =>
  VERBOSE &&
  (typeof key === 'number'
    ? Math.abs(key) > Number.MAX_SAFE_INTEGER && Number.isFinite(key)
    : Array.isArray(key) && key.some(isImprecise));

/** State holds on to a key, and the selector may have given an array that is changed or used again later. */
function copyOf(key: Key): Key {
  return Array.isArray(key) ? key.map(copyOf) : key;
}
