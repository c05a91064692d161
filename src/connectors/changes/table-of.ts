import type { OperatorFunction } from 'rxjs';
import { show, TidemarkError } from '../../common/errors.js';
import { type Key, keyId } from '../../common/keys.js';
import { checkName } from '../../common/options.js';
import type { Context, StateOptions } from '../../core/runtime/engine.js';
import { checkStateOptions } from '../../core/rxjs/stateful.js';
import type { Cell, Table } from '../../state/backend.js';
import { presentTime } from '../../table/catch-up.js';
import { keysOf, rowsOf } from '../../table/erasure.js';
import type { Change } from '../../table/index.js';
import { type TableEngine, tableOperator } from '../../table/operator.js';
import { copy, isEqual } from '../../table/rows.js';
import { type Fields, isNamed, setField, type TableChange, type Transaction } from './transaction.js';

/**
 * One table of a database as a live table, by primary key. It keeps every row, so each change has the whole row
 * before and after. `name` may include the schema, as `'sales.orders'`. `Row` is taken on trust.
 *
 * The first snapshot fills it piece by piece. During a later one it stands still, and then emits what differs.
 *
 * @example
 * ```ts
 * db$.pipe(tableOf<Order>('orders', { id: 'orders' }), groupRows((order) => order.region, count(), { id: 'n' }));
 * ```
 */
export function tableOf<Row = Fields, K extends Key = Key>(
  name: string,
  options: StateOptions = {},
): OperatorFunction<Transaction, Change<K, Row>> {
  checkName('tableOf', 'name', name);
  checkStateOptions('tableOf', options);
  return tableOperator({
    name: 'tableOf',
    kind: `tableOf ${name}`,
    options,
    migrate(state, upgrade) {
      for (const table of ['rows', 'staged']) state.table(table).map((row, key) => upgrade(row, 'row', key));
    },
    open: (context) => new Mirror(name, context as Context<unknown>),
  });
}

interface Progress {
  /** `staging` is a snapshot that follows a complete one. It is gathered aside, so that no view shows a part of it. */
  phase: 'filling' | 'complete' | 'staging';
  schema: string | null;
}

class Mirror implements TableEngine<Transaction> {
  readonly #name: string;
  readonly #context: Context<Change<Key, Fields>>;
  readonly #rows: Table<Key, Fields>;
  readonly #staged: Table<Key, Fields>;
  readonly #progress: Cell<Progress>;
  #timestamp = 0;

  constructor(name: string, context: Context<Change<Key, Fields>>) {
    this.#name = name;
    this.#context = context;
    this.#rows = context.state.table('rows');
    this.#staged = context.state.table('staged');
    this.#progress = context.state.cell<Progress>('snapshot', { phase: 'filling', schema: null });
  }

  element(transaction: Transaction, timestamp: number): void {
    const changes = transaction?.changes;
    if (!Array.isArray(changes)) {
      const problem = `needs the transactions of postgresChanges, mysqlChanges or fromDebezium; got ${show(transaction)}.`;
      throw new TidemarkError('INVALID_RESULT', `${this.#context.label}: ${problem}`);
    }
    if (changes[0]?.op === 'snapshotStart') this.#checkFollowed(changes);
    this.#timestamp = timestamp;
    for (const change of changes) if (isNamed(change, this.#name)) this.#apply(change);
  }

  get(key: Key): Fields | undefined {
    return copy(this.#rows.get(key));
  }

  rows(): Iterable<[Key, unknown]> {
    return rowsOf(this.#rows);
  }

  countKeys(): number {
    return this.#rows.size;
  }

  keys(): Iterable<Key> {
    return keysOf(this.#rows, this.#staged);
  }

  forget(key: Key): void {
    this.#timestamp = presentTime(this.#context);
    this.#staged.delete(key);
    this.#delete(this.#rows, key);
  }

  #apply(change: TableChange): void {
    const { phase, schema } = this.#progress.value;
    if (change.schema !== schema) this.#adoptSchema(change.schema);
    const target = phase === 'staging' ? this.#staged : this.#rows;
    switch (change.op) {
      case 'read':
      case 'insert':
        return this.#put(target, change.key, change.row);
      case 'update': {
        const { key, oldKey, unchanged } = change;
        const row = unchanged ? completed(change.row, unchanged, target.get(oldKey)) : change.row;
        if (oldKey !== key && keyId(oldKey) !== keyId(key)) this.#delete(target, oldKey);
        return this.#put(target, key, row);
      }
      case 'delete':
        return this.#delete(target, change.key);
      case 'truncate':
        for (const { key } of target.rows()) this.#delete(target, key);
        return;
      case 'snapshotStart':
        return this.#enter(phase === 'filling' ? 'filling' : 'staging');
      case 'snapshotEnd':
        if (phase === 'staging') this.#adoptStaged();
        return this.#enter('complete');
    }
  }

  #put(target: Table<Key, Fields>, key: Key, after: Fields): void {
    const row = target.row(key);
    const before = row?.value;
    if (!row) target.insert(key, after);
    else if (isEqual(before, after)) return;
    else target.update(row, after);
    if (target === this.#rows) this.#context.out.element({ key, before, after }, this.#timestamp);
  }

  #delete(target: Table<Key, Fields>, key: Key): void {
    const before = target.get(key);
    if (!before) return;
    target.delete(key);
    if (target === this.#rows) this.#context.out.element({ key, before, after: undefined }, this.#timestamp);
  }

  #adoptStaged(): void {
    for (const { key } of this.#rows.rows()) if (!this.#staged.row(key)) this.#delete(this.#rows, key);
    for (const { key, value } of this.#staged.rows()) {
      this.#staged.delete(key);
      this.#put(this.#rows, key, value);
    }
  }

  #enter(phase: Progress['phase']): void {
    this.#progress.value.phase = phase;
    this.#progress.touch();
  }

  #adoptSchema(schema: string): void {
    const known = this.#progress.value.schema;
    if (known !== null) {
      const problem = `${show(this.#name)} is a table of both ${show(known)} and ${show(schema)}`;
      const cure = `Name one, as ${show(`${known}.${this.#name}`)}.`;
      throw new TidemarkError('INVALID_OPTION', `${this.#context.label}: ${problem}. ${cure}`);
    }
    this.#progress.value.schema = schema;
    this.#progress.touch();
  }

  /** No error, since the input may be a union of several databases. */
  #checkFollowed(changes: TableChange[]): void {
    if (changes.some((change) => isNamed(change, this.#name))) return;
    const tables = show(changes.map(({ table }) => table));
    this.#context.warn(
      'table',
      `${show(this.#name)} is not among its source's tables, ${tables}, and stays empty.`,
    );
  }
}

/** Fills in the columns that an update has left out. They stay out if the row is unknown. */
function completed(row: Fields, unchanged: string[], before: Fields | undefined): Fields {
  const whole = { ...row };
  for (const name of unchanged) {
    if (before && Object.hasOwn(before, name)) setField(whole, name, before[name]);
    else delete whole[name];
  }
  return whole;
}
