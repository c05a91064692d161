import type { OperatorFunction } from 'rxjs';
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

  constructor(out: Sink<Keyed<K, T>>, selector: (event: T) => K, job: JobLink | undefined) {
    super(out);
    this.#selector = selector;
    this.#job = job;
  }

  element(value: T, timestamp: number): void {
    let key: K;
    try {
      key = this.#selector(value);
      if (typeof key !== 'string') key = checked(key, value);
    } catch (error) {
      this.#job?.fail(error);
      return this.out.error(error);
    }
    this.out.element({ key, value }, timestamp);
  }
}

function checked<K>(key: K, event: unknown): K {
  if (!isKey(key)) throw invalidKey('keyBy', key, event);
  return copyOf(key) as K;
}

/** State holds on to a key, and the selector may have given an array that is changed or used again later. */
function copyOf(key: Key): Key {
  return Array.isArray(key) ? key.map(copyOf) : key;
}
