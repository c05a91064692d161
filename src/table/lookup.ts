import type { Observable, OperatorFunction } from 'rxjs';
import type { Key } from '../common/keys.js';
import { check, checkCallbacks, checkChoice, checkFunction } from '../common/options.js';
import type { Change } from '../core/operators/change.js';
import { unionOfSides } from '../core/operators/union.js';
import { Relay, type Sink, UNTIMED } from '../core/runtime/channel.js';
import type { StateOptions } from '../core/runtime/engine.js';
import { checkStateOptions, stateful } from '../core/rxjs/stateful.js';
import { Stream, toStream } from '../core/rxjs/stream.js';
import { type Input, type LookupSettings, migrateLookup, openAsOf, openPresent } from './lookup-engines.js';
import { checkTable } from './operator.js';
import { keepingEventsWhole } from './whole-events.js';

export interface LookupOptions<T> extends StateOptions {
  /** Takes the row that held at the event's timestamp. Each event then waits until the watermark has reached it. */
  asOf?: boolean | undefined;
  /** Holds events until the table's source has caught up. Outside a job, that is when it completes. */
  wait?: boolean | undefined;
  /** With `asOf`, takes each late event whose row is no longer known. Without it they are dropped, with one warning. */
  onLate?: ((event: T) => void) | undefined;
}

/**
 * Enriches each event with the table's row for its key, or with `undefined` if there is none. A later change to that
 * row emits nothing. Results keep their events' time, and without `asOf` the table has no say in the watermark.
 *
 * @example
 * ```ts
 * click$.pipe(lookup(users$, (click) => click.user, (click, user) => ({ ...click, plan: user?.plan })));
 * ```
 */
export function lookup<T, K extends Key, V, R>(
  table$: Observable<Change<K, V>>,
  keyOf: (event: T) => NoInfer<K> | null | undefined,
  join: (event: T, row: V | undefined) => R,
  options: LookupOptions<NoInfer<T>> = {},
): OperatorFunction<T, R> {
  const name = 'lookup';
  checkTable(name, 'table$', table$);
  checkFunction(name, 'keyOf', keyOf);
  checkFunction(name, 'join', join);
  checkStateOptions(name, options, ['asOf', 'wait', 'onLate']);
  const { asOf = false, wait = false, onLate } = options;
  for (const [option, value] of Object.entries({ asOf, wait }))
    checkChoice(name, option, value, [true, false]);
  checkCallbacks(name, { onLate });
  check(asOf || !onLate, name, 'onLate', 'left out, since only asOf makes an event late', onLate);

  return (source) => {
    const events = toStream(name, source);
    const table = toStream(name, table$);
    const settings = {
      keyOf,
      join,
      wait,
      onLate,
      table$,
      tableSources: table.lineage.origins,
    } as LookupSettings<R>;
    // The table comes first, so that an event sees what the same turn has done to it.
    const input$ = unionOfSides<Input, Input, Input>(
      name,
      tagged(asOf ? table : timeless(table, events), 'table'),
      tagged(events, 'events'),
      (input) => input,
      (input) => input,
    );
    const output$ = stateful<Input, R>({
      name,
      options,
      kind: asOf ? `${name} asOf` : name,
      lateness: events.lineage.lateness,
      plan: settings,
      timeFrom: asOf ? undefined : events.lineage.parents,
      migrate: migrateLookup,
      open: (context) => (asOf ? openAsOf : openPresent)(context, settings),
    })(input$);
    const { lineage, connect } = toStream(name, output$);
    return new Stream({ ...lineage, table: undefined }, lineage.job ? connect : keepingEventsWhole(connect));
  };
}

function tagged({ lineage, connect }: Stream<unknown>, side: Input['side']): Stream<Input> {
  return new Stream(lineage, (out, mailbox, scope) =>
    connect(new Tag(out, side, !lineage.job), mailbox, scope),
  );
}

class Tag extends Relay<unknown, Input> {
  readonly #side: Input['side'];
  readonly #tellsOfEnd: boolean;

  constructor(out: Sink<Input>, side: Input['side'], tellsOfEnd: boolean) {
    super(out);
    this.#side = side;
    this.#tellsOfEnd = tellsOfEnd;
  }

  element(value: unknown, timestamp: number): void {
    this.out.element({ side: this.#side, value, isEnd: false }, timestamp);
  }

  override end(flush: boolean): void {
    if (this.#tellsOfEnd) this.out.element({ side: this.#side, value: undefined, isEnd: true }, UNTIMED);
    this.out.end(flush);
  }
}

/** The table as an input that leaves time to the events. */
function timeless<T>(table: Stream<T>, events: Stream<unknown>): Stream<T> {
  const { job, origins, parents } = table.lineage;
  return new Stream(
    { ...events.lineage, job, origins, ...(parents && { parents }) },
    (out, mailbox, scope) => {
      const stepAside = (): void =>
        mailbox.takeFirst(() => {
          out.watermark(Infinity);
          out.idle(true);
        });
      stepAside();
      if (job) scope.add(job.topology.onRestart(stepAside));
      table.connect(new ValuesOnly(out), mailbox, scope);
    },
  );
}

class ValuesOnly<T> extends Relay<T, T> {
  element(value: T, timestamp: number): void {
    this.out.element(value, timestamp);
  }

  override watermark(): void {}

  override idle(): void {}

  override due(): number {
    return Infinity;
  }
}
