// The operators that look at one row at a time, and so need no state.
import type { OperatorFunction } from 'rxjs';
import { isYes } from '../common/answer.js';
import type { Key } from '../common/keys.js';
import { checkFunction } from '../common/options.js';
import type { Change } from '../core/operators/change.js';
import { Relay, type Sink } from '../core/runtime/channel.js';
import type { JobLink } from '../core/runtime/job-link.js';
import { Stream, toStream } from '../core/rxjs/stream.js';
import { type Contents, contents, type Rows } from './catch-up.js';
import { asTable, checkChange, checkedRow } from './operator.js';
import { isEqual } from './rows.js';

/**
 * The rows that pass a test. One that stops passing is deleted, which RxJS's `filter` would not do.
 *
 * @example
 * ```ts
 * orders$.pipe(filterRows((order) => order.paid));
 * ```
 */
export function filterRows<K extends Key, V, Passed extends V>(
  test: (row: V, key: K) => row is Passed,
): OperatorFunction<Change<K, V>, Change<K, Passed>>;
export function filterRows<K extends Key, V>(
  test: (row: V, key: K) => unknown,
): OperatorFunction<Change<K, V>, Change<K, V>>;
export function filterRows<K extends Key, V>(
  test: (row: V, key: K) => unknown,
): OperatorFunction<Change<K, V>, Change<K, V>> {
  checkFunction('filterRows', 'test', test);
  return eachRow('filterRows', (row, key) => (isYes('filterRows', test(row, key), row) ? row : undefined));
}

/**
 * Gives each row another value, under the same key. The function is called for both sides of a change.
 *
 * @example
 * ```ts
 * orders$.pipe(mapRows((order) => order.price * order.quantity));
 * ```
 */
export function mapRows<K extends Key, V, R>(
  project: (row: V, key: K) => R,
): OperatorFunction<Change<K, V>, Change<K, R>> {
  checkFunction('mapRows', 'project', project);
  return eachRow('mapRows', (row, key) => checkedRow('mapRows', project(row, key), row));
}

type Convert<K, V, R> = (row: V, key: K) => R | undefined;

function eachRow<K, V, R>(
  name: string,
  convert: Convert<K, V, R>,
): OperatorFunction<Change<K, V>, Change<K, R>> {
  return (source) => {
    const { lineage, connect } = toStream(name, source);
    const converted = new Stream<Change<K, R>>(lineage, (out, mailbox, scope) =>
      connect(new EachRow(out, name, convert, lineage.job), mailbox, scope),
    );
    const table$ = asTable(converted, lineage.table?.sort);
    contents.set(table$, () => {
      const input = contents.get(source)?.();
      return input && convertedContents(input, convert as Convert<Key, unknown, R>);
    });
    return table$;
  };
}

function convertedContents(input: Contents, convert: Convert<Key, unknown, unknown>): Contents {
  function* converted(rows: Rows): Rows {
    for (const [key, row] of rows) {
      const result = convert(row, key);
      if (result !== undefined) yield [key, result];
    }
  }
  return {
    isUntold: input.isUntold,
    rows() {
      const rows = input.rows();
      return rows && converted(rows);
    },
  };
}

class EachRow<K, V, R> extends Relay<Change<K, V>, Change<K, R>> {
  readonly #name: string;
  readonly #convert: Convert<K, V, R>;
  readonly #job: JobLink | undefined;

  constructor(out: Sink<Change<K, R>>, name: string, convert: Convert<K, V, R>, job: JobLink | undefined) {
    super(out);
    this.#name = name;
    this.#convert = convert;
    this.#job = job;
  }

  element(change: Change<K, V>, timestamp: number): void {
    let converted: Change<K, R>;
    try {
      checkChange(this.#name, change);
      const { key, before, after } = change;
      converted = {
        key,
        before: before === undefined ? undefined : this.#convert(before, key),
        after: after === undefined ? undefined : this.#convert(after, key),
      };
    } catch (error) {
      if (this.#job?.skipper?.skip(error)) return;
      this.#job?.fail(error);
      return this.out.error(error);
    }
    if (!isEqual(converted.before, converted.after)) this.out.element(converted, timestamp);
  }
}
