// What the author of a stateful operator writes, and what they are given. docs/architecture.md walks through it.
import type { Alarm, Clock } from '../../common/clock.js';
import type { Key } from '../../common/keys.js';
import type { Tables, Timers } from '../../state/backend.js';
import type { Signals, Sink } from './channel.js';
import type { Lineage } from './lineage.js';
import type { Note } from './note.js';

/** Which time a timer follows: the watermark, or the clock. */
export type TimeDomain = 'event' | 'wall';

/** What a context needs of a queue of timers, to fire them. */
export type TimerQueue = Pick<Timers<Key>, 'next' | 'fireNext'>;

/** The options of every stateful operator. */
export interface StateOptions {
  /** The name under which a job stores the operator's state. Required in a job, and an error outside one. */
  id?: string | undefined;
  /** What to do if a replayable source has moved on without this operator. Default: `'error'`. */
  onGap?: 'error' | 'skip' | undefined;
  /** What to do if the stored state is of another operator, window or aggregator. Default: the job's, or `'error'`. */
  onMismatch?: 'error' | 'reset' | undefined;
}

/** Passes one stored value of the user's through the job's `migrate`. `part` says what it is, as `'accumulator'`. */
export type Upgrade = <V>(value: V, part: string, key?: Key) => V;

/** Brings stored state up to date, and passes every stored value of the user's through `upgrade`. */
export type Migration = (state: Tables, upgrade: Upgrade) => void;

/** For state of another kind or shape: the migration that carries it over, if only named parts have come or gone. */
export type Adapt = (
  stored: { readonly kind?: string | undefined; readonly shape?: string | undefined },
  definition: {
    readonly kind?: string;
    readonly formerKind?: string | undefined;
    readonly migrate?: Migration;
  },
) => Migration | undefined;

export interface Definition<T, R> {
  /** The public name, for messages. */
  readonly name: string;
  readonly options: StateOptions;
  /** All that gives the stored state its meaning, as `'windowBy tumbling(60000)'`. Default: the name. */
  readonly kind?: string;
  /** How an earlier release spelt the same `kind`. */
  readonly formerKind?: string | undefined;
  /** What the user's stored values look like, where known. It may change only with the job's version. */
  readonly shape?: string | undefined;
  /** Its input must be `Keyed`, with a valid key. */
  readonly keyed?: boolean;
  /** An event without a timestamp is an error. */
  readonly needsTime?: boolean;
  /** It compares timestamps, so that it can do nothing with the results of a global window. */
  readonly comparesTimes?: boolean;
  /** Its outputs may be stamped `Infinity` before the input has ended. */
  readonly isEndless?: boolean;
  /** Its outputs have this `Lineage.lateness`. */
  readonly lateness?: number | undefined;
  /** It makes its own time, by `raise` and `setIdle`. In a job it needs no id, and is stored under its source's. */
  readonly givesTime?: boolean;
  /** With `givesTime`: how far its time may be beyond the clock. */
  readonly maxAhead?: number;
  /** Each output replaces the last, so that a job shows it to late subscribers and to other tabs. */
  readonly isView?: boolean;
  /** For `job.explain`: the settings by which its stored tables are to be read. */
  readonly plan?: unknown;
  /** For `job.explain`: the parents that its watermark comes from, if not all do. */
  readonly timeFrom?: readonly string[] | undefined;
  /** Upgrades every stored value of the user's, before `open`. */
  migrate?(state: Tables, upgrade: Upgrade): void;
  /** Stands for the `migrate` of window operators, which a job loads on first use. */
  readonly hasWindows?: boolean;
  /** What it gives runs in place of `migrate`, whatever the version. */
  readonly adapt?: Adapt | undefined;
  /** Builds the engine on state that is empty or restored. Called again after a reset. Must not emit. */
  open(context: Context<R>): Engine<T>;
}

/** An operator's logic. What it throws reaches the subscriber, and fails the job. */
export interface Engine<T> {
  element(value: T, timestamp: number): void;
  /** The first turn, once every operator around it is open. */
  start?(): void;
  /** The watermark has risen and its timers have fired. It goes downstream next. */
  advance?(watermark: number): void;
  /** For one that frees state by `advance`, without timers: the next watermark that it has a use for. */
  due?(): number;
  /** Event time starts again: after a last, finite rise the watermark is back at `-Infinity`, and a new one follows. */
  rewind?(): void;
  /** Hears what the operator before it says beside its values. */
  note?(note: Note): void;
  /** Receives the signals in the output's stead, to delay or replace them. It ends the stream by `context.end`. */
  readonly signals?: Signals;
  /** With `signals`: the latest that it has passed on. */
  readonly sent?: { readonly watermark: number; readonly idle: boolean };
  /** The present result for a key, for `job.get`. Must change nothing. */
  get?(key: Key): unknown;
  /** How many keys have state, for `job.status$`. */
  countKeys?(): number;
  /** A cursor over the keys that have state or timers. One may come more than once. Must change nothing. */
  keys?(): Iterable<Key>;
  /** Deletes all that is stored of a key, timers too, as if it had never had an event. */
  forget?(key: Key): void;
  /** For one that holds events which need have no key: drops those that pass the test. */
  dropEvents?(test: (event: unknown) => boolean): void;
  /** Emits what it only holds back to save work. `isLast` when the stream is about to end, else for a checkpoint. */
  publish?(isLast: boolean): void;
  /** For a view whose outputs build on each other: emits all of it again, for a tab that has missed some. */
  refresh?(): void;
  /** The page may be about to go for good: emits now the early results that wait for the clock. */
  hasten?(): void;
  /** Whether it has so much work waiting that the job should stop pulling from this replayable source. */
  isBusy?(sourceId: string): boolean;
  /** For `job.drain()`. The result says whether any of the work that it has now is still to be done. */
  pending?(): () => boolean;
  /** Lets go of anything but its alarms and timers, which are stopped for it. */
  close?(): void;
}

export interface Context<R> {
  /** The operator's name and id, to begin a message with. */
  readonly label: string;
  /** Of the input. */
  readonly lineage: Lineage;
  readonly inJob: boolean;
  readonly state: Tables;
  readonly out: Sink<R>;
  /** The input watermark. It starts at `-Infinity`, falls only in a rewind, and is `Infinity` after a flush. */
  readonly watermark: number;
  /** Whether timers are firing for that last rise before a rewind. */
  readonly isRewinding: boolean;
  readonly isIdle: boolean;
  /** For an engine that gives time: raises the watermark, here and downstream. */
  raise(watermark: number): void;
  setIdle(isIdle: boolean): void;
  /** If the watermark has run ahead of this one, fires what lies in the future and starts again from it. */
  rewind(watermark: number, maxAhead: number | undefined): void;
  /** Closes the engine and ends its output. Only an engine with `signals` needs to. */
  end(flush: boolean): void;
  /** Wall time, or that of `clock`. For an event that had to wait or is replayed from the inbox, that of its arrival. */
  now(clock?: Clock): number;
  /** Puts another clock in the wall clock's place, for `now` and the wall timers. */
  setClock(clock: Clock): void;
  /** Stored timers, in the table `name`. Those of one domain fire in order of time, whichever call made them. */
  timers<K extends Key>(name: string, domain: TimeDomain, onFire: (key: K, time: number) => void): Timers<K>;
  /** The same for a queue of the engine's own. That calls `onEarlier` with each time that may be its earliest. */
  queue<Q extends TimerQueue>(domain: TimeDomain, open: (onEarlier: (time: number) => void) => Q): Q;
  /** An alarm that is not stored, on the wall clock or on `clock`. It rings in a turn of its own. */
  alarm(ring: () => void, clock?: Clock): Alarm;
  /** Runs a task in a turn of its own, after those that wait, unless the engine has been closed by then. */
  turn(task: () => void): void;
  /** The same, ahead of those that wait: as soon as the current turn is over. */
  afterTurn(task: () => void): void;
  /** Calls back whenever the mailbox comes to rest, until the returned function is called. One at a time. */
  watch(atRest: () => void): () => void;
  /** Counts an event that is left out. Without a handler it also warns, once. */
  late<E>(event: E, onLate: ((event: E) => void) | undefined): void;
  /** Adds to a figure on `job.status$`. */
  count(what: 'late' | 'invalid'): void;
  /** Writes to the console, once for each topic. Without a message, the topic and `values` stand for it. */
  warn(topic: string, message: string | false, ...values: unknown[]): void;
}
