import type { OperatorFunction } from 'rxjs';
import { type Duration, toMillis } from '../common/duration.js';
import { type Key, type Keyed, type KeyId, keyId } from '../common/keys.js';
import { randomId } from '../common/random-id.js';
import { type Change, isChange } from '../core/operators/change.js';
import { startingInJob } from '../core/operators/table-start.js';
import { pace } from '../core/operators/to-view-pace.js';
import { Relay, type Sink } from '../core/runtime/channel.js';
import type { Context, Engine, StateOptions } from '../core/runtime/engine.js';
import { checkStateOptions, stateful } from '../core/rxjs/stateful.js';
import { Stream, toStream } from '../core/rxjs/stream.js';
import { catchUp } from './catch-up.js';
import { erasure, keysOf } from './erasure.js';
import { asTable } from './operator.js';
import { copy, isEqual } from './rows.js';
import { migrateTable, openTable } from './table-engine.js';
import type { RowKey, RowOf } from './to-table.js';

export interface DeltaOptions extends StateOptions {
  /** The least time between two emissions. By default 100 ms, but `job.checkpoint()` brings it up to date. */
  every?: Duration | undefined;
}

type Input = Keyed<Key, unknown> | Change<Key, unknown>;

type ChangeOf<E> = E extends Keyed<Key, unknown> ? Change<RowKey<E>, RowOf<E>> : E;

/** What the engine sends to its subscribers, in every tab. Tabs of different releases meet here. */
interface Update {
  /** Names one opening of the engine, within which `sequence` counts the updates. */
  readonly opening: string;
  readonly sequence: number;
  /** Whether `rows` is all of the table, or only the rows that have changed, with `undefined` for a deleted one. */
  readonly isWhole: boolean;
  readonly rows: readonly (readonly [Key, unknown])[];
}

/**
 * Gives each subscriber the whole table once, as insertions, and from then on only what has changed: an array with
 * at most one change for each key, never in the middle of a source event. It takes results too, as `toTable` does.
 *
 * @example
 * ```ts
 * orders$.pipe(toDeltas({ every: '250ms' })).subscribe((changes) => worker.postMessage(changes));
 * ```
 */
export function toDeltas<E extends Input>(options: DeltaOptions = {}): OperatorFunction<E, ChangeOf<E>[]> {
  const name = 'toDeltas';
  checkStateOptions(name, options, ['every']);
  const every = options.every === undefined ? undefined : toMillis(name, 'every', options.every);

  return (source) => {
    /** In a job, while this tab runs the engine: the whole table. */
    let local: (() => Update) | undefined;
    const update$ = stateful<Input, Update>({
      name,
      options,
      keyed: true,
      isView: true,
      migrate(state, upgrade) {
        migrateTable(state, upgrade);
        state.table('shown').map((row, key) => upgrade(row, 'row', key));
      },
      open(context) {
        const { whole, ...engine } = openDeltas(context, every, source);
        return {
          ...engine,
          start() {
            if (context.inJob) local = whole;
            engine.start?.();
          },
          close() {
            if (local === whole) local = undefined;
          },
        };
      },
    })(asTable(source));
    const { lineage, connect } = toStream(name, update$);
    const askForWhole = (): Update | undefined => {
      if (local) return local();
      lineage.job?.refresh(options.id as string);
      return undefined;
    };
    return new Stream({ ...lineage, table: undefined }, (out, mailbox, scope) =>
      connect(new Replica(out as Sink<Change<Key, unknown>[]>, askForWhole), mailbox, scope),
    );
  };
}

function openDeltas(
  context: Context<Update>,
  every: number | undefined,
  table$: object,
): Engine<Input> & { whole: () => Update } {
  const shown = context.state.table('shown');
  const changedKeys = new Map<KeyId, Key>();
  const opening = randomId();
  let sequence = 0;
  let isWholeDue = true;

  function whole(): Update {
    return {
      opening,
      sequence,
      isWhole: true,
      rows: Array.from(shown.rows(), ({ key, value }) => [key, value]),
    };
  }

  const { changed, ...pacing } = pace(context, every, (timestamp) => {
    sequence++;
    const rows = Array.from(isWholeDue ? [] : changedKeys.values(), (key) => [key, shown.get(key)] as const);
    const update = isWholeDue ? whole() : { opening, sequence, isWhole: false, rows };
    isWholeDue = false;
    changedKeys.clear();
    context.out.element(update, timestamp);
  });

  function write(key: Key, after: unknown, timestamp?: number): void {
    if (after !== undefined) shown.set(key, after);
    else if (shown.row(key)) shown.delete(key);
    else return;
    changedKeys.set(keyId(key), key);
    changed(timestamp);
  }

  const results = openTable(
    context,
    { element: ({ key, after }, timestamp) => write(key, after, timestamp) },
    { keep: Infinity },
  );

  return {
    ...pacing,
    whole,
    start: startingInJob(context, () => {
      catchUp(context, { table$, keys: () => keysOf(shown), write });
      changed();
    }),
    element: (event, timestamp) =>
      isChange(event) ? write(event.key, event.after, timestamp) : results.element(event, timestamp),
    note: (note) => results.note?.(note),
    refresh() {
      isWholeDue = true;
      changed();
      pacing.publish(true);
    },
    get: (key) => copy(shown.get(key)),
    countKeys: () => shown.size,
    ...erasure(
      context,
      () => keysOf(shown),
      (key) => {
        results.forget?.(key);
        write(key, undefined);
      },
    ),
  };
}

/**
 * Tells one subscriber how the table differs from what it has been told. That outlasts the job's state, which may be
 * reset or imported, or pass to a tab that starts from an earlier checkpoint.
 */
class Replica extends Relay<Update, Change<Key, unknown>[]> {
  readonly #told = new Map<KeyId, readonly [Key, unknown]>();
  readonly #askForWhole: () => Update | undefined;
  #last: Pick<Update, 'opening' | 'sequence'> | undefined;
  #askedOf: string | undefined;

  /** `askForWhole` gives nothing if the table is in another tab, which will send it. */
  constructor(out: Sink<Change<Key, unknown>[]>, askForWhole: () => Update | undefined) {
    super(out);
    this.#askForWhole = askForWhole;
  }

  element(update: Update, timestamp: number): void {
    const { opening, sequence } = update;
    const last = this.#last;
    if (update.isWhole || (last?.opening === opening && sequence <= last.sequence + 1)) {
      const changes = this.#apply(update);
      this.#last = { opening, sequence };
      this.#askedOf = undefined;
      if (changes.length > 0 || !last) this.out.element(changes, timestamp);
    } else if (this.#askedOf !== opening) {
      this.#askedOf = opening;
      const whole = this.#askForWhole();
      if (whole) this.element(whole, timestamp);
    }
  }

  #apply({ isWhole, rows }: Update): Change<Key, unknown>[] {
    const changes: Change<Key, unknown>[] = [];
    const tell = (key: Key, after: unknown): void => {
      const id = keyId(key);
      const before = this.#told.get(id)?.[1];
      if (isEqual(before, after)) return;
      if (after === undefined) this.#told.delete(id);
      else this.#told.set(id, [key, after]);
      // A grid may write on the rows that it is given.
      changes.push(copy({ key, before, after }));
    };
    if (isWhole && this.#told.size > 0) {
      const present = new Set(rows.map(([key]) => keyId(key)));
      for (const [id, [key]] of this.#told) if (!present.has(id)) tell(key, undefined);
    }
    for (const [key, row] of rows) tell(key, row);
    return changes;
  }
}
