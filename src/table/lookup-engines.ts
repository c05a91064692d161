import type { Key } from '../common/keys.js';
import type { Change } from '../core/operators/change.js';
import { startingInJob } from '../core/operators/table-start.js';
import { finder } from '../core/operators/window-keys.js';
import { isLate } from '../core/runtime/channel.js';
import type { Context, Engine, Upgrade } from '../core/runtime/engine.js';
import { noTime } from '../core/runtime/host.js';
import type { JobOrigin } from '../core/runtime/job-link.js';
import type { Table, Tables } from '../state/backend.js';
import { indexOn } from '../state/indexes.js';
import { catchUp } from './catch-up.js';
import { erasure, keysOf } from './erasure.js';
import { checkChange, checkedKey } from './operator.js';
import { copy, isEqual } from './rows.js';

/** An event or a change. Outside a job, each side also says when it has ended. */
export interface Input {
  readonly side: 'table' | 'events';
  readonly value: unknown;
  readonly isEnd: boolean;
}

export interface LookupSettings<R> {
  readonly keyOf: (event: unknown) => Key | undefined;
  readonly join: (event: unknown, row: unknown) => R;
  readonly wait: boolean;
  readonly onLate: ((event: unknown) => void) | undefined;
  readonly table$: object;
  readonly tableSources: readonly JobOrigin[];
}

interface Held {
  readonly event: unknown;
  readonly timestamp: number;
}

type VersionKey = readonly [key: Key, since: number];

/** What a row has been since some time. `undefined` if it was deleted then. */
interface Version {
  readonly row: unknown;
}

export function migrateLookup(state: Tables, upgrade: Upgrade): void {
  state.table('rows').map((row, key) => upgrade(row, 'row', key));
  state
    .table<VersionKey, Version>('versions')
    .map(({ row }, [key]) => ({ row: row === undefined ? row : upgrade(row, 'row', key) }));
  state.table<number, Held>('held').map((held) => ({ ...held, event: upgrade(held.event, 'event') }));
}

/** The events that wait, and what both engines do with an event. */
class Events<R> {
  /** By order of arrival. */
  readonly held: Table<number, Held>;
  readonly heldFor: (key: Key) => readonly number[];
  hasEnded = false;
  readonly #context: Context<R>;
  readonly #settings: LookupSettings<R>;

  constructor(context: Context<R>, settings: LookupSettings<R>) {
    this.#context = context;
    this.#settings = settings;
    this.held = context.state.table('held');
    this.heldFor = finder(context, (add) => {
      for (const { key, value } of this.held.rows()) add(this.keyOf(value.event), key);
    });
  }

  keyOf(event: unknown): Key | undefined {
    const key = this.#settings.keyOf(event);
    return key === undefined ? key : checkedKey(this.#context.label, key, event);
  }

  *keys(): Iterable<Key> {
    for (const { value } of this.held.rows()) {
      const key = this.keyOf(value.event);
      if (key !== undefined) yield key;
    }
  }

  hold(event: unknown, timestamp: number): number {
    const arrivals = this.#context.state.cell('arrivals', { count: 0 });
    arrivals.touch();
    return this.held.insert(arrivals.value.count++, { event, timestamp }).key;
  }

  /** The result may hold the row, and whoever gets that may change it. */
  emit({ event, timestamp }: Held, row: unknown): void {
    this.#context.out.element(this.#settings.join(event, copy(row)), timestamp);
  }

  /** Outside a job the output ends with the events, though the table may go on for ever. */
  endIfDone(): void {
    if (this.hasEnded && this.held.size === 0) this.#context.end(true);
  }
}

/** Looks up the row as it is now. */
export function openPresent<R>(context: Context<R>, settings: LookupSettings<R>): Engine<Input> {
  const { state, out, inJob } = context;
  const { wait, table$, tableSources } = settings;
  const rows = state.table('rows');
  const events = new Events(context, settings);
  const rowErasure = erasure(
    context,
    () => keysOf(rows),
    (key) => rows.delete(key),
  );
  /** In a job it always begins so, until it has the rows that it may have missed. */
  let isWaiting = wait || inJob;

  function write(key: Key, row: unknown): void {
    if (row === undefined) rows.delete(key);
    else rows.set(key, row);
  }

  function answer(held: Held): void {
    const key = events.keyOf(held.event);
    events.emit(held, key === undefined ? undefined : rows.get(key));
  }

  function release(): void {
    if (!isWaiting) return;
    for (const { key, value } of events.held.rows()) {
      events.held.delete(key);
      answer(value);
    }
    isWaiting = false;
    out.watermark(context.watermark);
    out.idle(context.isIdle);
  }

  function releaseIfCaughtUp(): void {
    if (!wait || tableSources.every((source) => source.isCaughtUp())) release();
  }

  const stops = tableSources.map((source) => source.onCaughtUp(() => context.afterTurn(releaseIfCaughtUp)));

  return {
    start: startingInJob(context, () => {
      catchUp(context, { table$, keys: () => keysOf(rows), write });
      releaseIfCaughtUp();
    }),
    element({ side, value, isEnd }, timestamp) {
      if (isEnd) {
        if (side === 'table') release();
        else events.hasEnded = true;
        events.endIfDone();
      } else if (side === 'table') {
        checkChange(context.label, value);
        const { key, after } = value as Change<Key, unknown>;
        write(key, after);
      } else if (isWaiting) events.hold(value, timestamp);
      else answer({ event: value, timestamp });
    },
    // Time waits with the events, or they would be late when they go on.
    signals: {
      watermark: (time) => (isWaiting ? undefined : out.watermark(time)),
      idle: (isIdle) => (isWaiting ? undefined : out.idle(isIdle)),
      end(flush) {
        release();
        context.end(flush);
      },
    },
    get sent() {
      return isWaiting
        ? { watermark: -Infinity, idle: false }
        : { watermark: context.watermark, idle: context.isIdle };
    },
    isBusy: (sourceId) =>
      isWaiting &&
      events.held.size > 0 &&
      !tableSources.some(({ id, feeders }) => id === sourceId || feeders?.includes(sourceId)),
    pending: () => () => events.held.size > 0,
    close() {
      for (const stop of stops) stop();
    },
    get: (key) => copy(rows.get(key)),
    countKeys: () => rows.size,
    *keys() {
      yield* rowErasure.keys();
      yield* events.keys();
    },
    forget(key) {
      rowErasure.forget(key);
      for (const id of events.heldFor(key)) events.held.delete(id);
    },
  };
}

/** Looks up the row as it was at the event's time: Flink's temporal join. */
export function openAsOf<R>(context: Context<R>, settings: LookupSettings<R>): Engine<Input> {
  const { label } = context;
  const versions = context.state.table<VersionKey, Version>('versions');
  const history = indexOn(
    versions,
    'history',
    (_, [key]) => key,
    (_, [, since]) => since,
  );
  const events = new Events(context, settings);
  const due = context.timers<number>('due', 'event', (id) => {
    const held = events.held.get(id) as Held;
    events.held.delete(id);
    events.emit(held, versionFor(held)?.row);
  });
  // Once the watermark has reached a version, no event that is on time needs an earlier one.
  const reached = context.timers<VersionKey>('reached', 'event', ([key, since]) => {
    for (const version of history.range(key, -Infinity, since))
      if (version.key[1] < since || version.value.row === undefined) drop(version.key);
  });
  const rowErasure = erasure(context, () => history.keys(), dropAll);

  function versionFor({ event, timestamp }: Held): Version | undefined {
    const key = events.keyOf(event);
    return key === undefined ? { row: undefined } : history.last(key, timestamp)?.value;
  }

  function drop(id: VersionKey): void {
    versions.delete(id);
    reached.delete(id);
  }

  function dropAll(key: Key): void {
    for (const version of history.range(key)) drop(version.key);
  }

  function record(key: Key, after: unknown, since: number): void {
    const oldest = history.first(key)?.key[1];
    // What lay between a late version and the oldest that is kept is no longer known.
    if (oldest === undefined ? after === undefined : since < oldest && oldest <= context.watermark) return;
    versions.set([key, since], { row: after });
    reached.set([key, since], since);
  }

  function admit(held: Held): void {
    const { event, timestamp } = held;
    if (!isLate(timestamp, context.watermark)) return due.set(events.hold(event, timestamp), timestamp);
    const version = versionFor(held);
    if (version) events.emit(held, version.row);
    else context.late(event, settings.onLate);
  }

  function recordIfNew(key: Key, row: unknown, since: number): void {
    if (!isEqual(history.last(key)?.value.row, row))
      record(key, row, Math.max(since, history.last(key)?.key[1] ?? since));
  }

  return {
    start: startingInJob(context, () =>
      catchUp(context, { table$: settings.table$, keys: () => history.keys(), write: recordIfNew }),
    ),
    element({ side, value, isEnd }, timestamp) {
      if (isEnd) {
        events.hasEnded ||= side === 'events';
        return events.endIfDone();
      }
      if (!(timestamp > -Infinity)) throw noTime(label, value);
      if (side === 'events') return admit({ event: value, timestamp });
      checkChange(label, value);
      const { key, after } = value as Change<Key, unknown>;
      record(key, after, timestamp);
    },
    // The versions are stamped by a clock that was ahead. The latest has held all along, as far as anyone can tell.
    rewind() {
      for (const key of Array.from(history.keys())) {
        const row = history.last(key)?.value.row;
        dropAll(key);
        record(key, row, Number.MIN_SAFE_INTEGER);
      }
    },
    advance: () => events.endIfDone(),
    get: (key) => copy(history.last(key)?.value.row),
    countKeys: () => history.size,
    *keys() {
      yield* rowErasure.keys();
      yield* events.keys();
    },
    forget(key) {
      rowErasure.forget(key);
      for (const id of events.heldFor(key)) {
        events.held.delete(id);
        due.delete(id);
      }
    },
  };
}
